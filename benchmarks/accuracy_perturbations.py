"""Ways to disturb a recorded incident that leave its cause as it was, and one that takes the fault away."""

import csv
import gzip
import hashlib
import random
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from evidence_svc.store.window import Window

NAME_COLUMNS = {
    "metrics": ("component", "peer"),
    "logs": ("component",),
    "spans": ("component",),
    "edges": ("caller", "callee"),
    "placement": ("component", "host"),
    "components": ("component",),
    "products": ("component",),
    "aliases": ("component",),
}
_NO_RATIO = "NOT regexp_matches(lower(metric), 'success|avail|%')"  # a share of a whole cannot be multiplied at will
_UNIT = r"regexp_replace(lower(metric), 'p\d+|average|\d+', '', 'g')"  # a latency's percentiles share theirs


@dataclass
class Recording:
    """A writable copy of a loaded incident, and the names that count as its cause."""

    database: duckdb.DuckDBPyConnection
    window: Window
    causes: set[str]

    @property
    def position(self) -> str:
        length = (self.window.end - self.window.start).total_seconds()
        return f"((epoch(time) - epoch(TIMESTAMP '{self.window.start}')) / {length})"

    def chance(self, *columns: str) -> str:
        """SQL for a number from 0 to 1 that the columns and this incident fix."""
        return f"(md5_number_lower(concat({', '.join(columns)}, '{self.window.start}')) % 1000 / 1000)"

    def multiply(self, factor: str, where: str = "true") -> None:
        self.database.execute(f"UPDATE metrics SET value = value * {factor} WHERE {_NO_RATIO} AND {where}")


def rename(recording: Recording) -> None:
    """Replace every name by a hash."""
    database = recording.database
    columns = [(table, column) for table, columns in NAME_COLUMNS.items() for column in columns]
    query = " UNION ".join(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL" for table, column in columns)
    aliases = {
        name: "n" + hashlib.sha256(name.encode()).hexdigest()[:8] for (name,) in database.execute(query).fetchall()
    }
    for table, column in columns:
        database.execute(f"UPDATE {table} SET {column} = MAP(?, ?)[{column}]", [list(aliases), list(aliases.values())])
    for name in sorted(aliases, key=len, reverse=True):
        change = "UPDATE documents SET name = replace(name, $1, $2), text = replace(text, $1, $2)"
        database.execute(change, [name, aliases[name]])
    recording.causes = {aliases.get(name, name) for name in recording.causes}


def scale_units(recording: Recording) -> None:
    recording.multiply(f"10 ** floor(7 * {recording.chance(_UNIT)} - 3)")


def forget_window(recording: Recording) -> None:
    recording.window = replace(recording.window, found=True)


def move_start(recording: Recording, seconds: int) -> None:
    recording.window = replace(recording.window, start=recording.window.start + timedelta(seconds=seconds))


def drift_elsewhere(recording: Recording, factor: str) -> None:
    """Multiply the metrics of one component that is not the cause."""
    recording.database.execute("CREATE TEMP TABLE causes AS SELECT unnest(?) AS name", [sorted(recording.causes)])
    chosen = f"""(SELECT arg_min(component, ({recording.chance("component")}, component)) FROM metrics
                  WHERE peer IS NULL AND component NOT IN (FROM causes))"""
    recording.multiply(factor.format(position=recording.position), f"component = {chosen}")


def age_reference(recording: Recording) -> None:
    recording.multiply(f"4 ** (2 * {recording.chance('component')} - 1)", f"{recording.position} < -0.7")


def add_noise(recording: Recording) -> None:
    recording.multiply(f"1.5 ** (2 * {recording.chance('time', 'component', 'metric')} - 1)")


def flatten(recording: Recording, power: float, where: str) -> None:
    """Draw values towards the median of their series' baseline."""
    series = "component, instance, peer, metric"
    recording.database.execute(f"""
        UPDATE metrics SET value = usual * (value / usual) ** {power}
        FROM (SELECT rowid AS id, median(value) FILTER ({recording.position} < 0) OVER (PARTITION BY {series}) AS usual
              FROM metrics)
        WHERE metrics.rowid = id AND usual > 0 AND value > 0 AND {where}""")


def cycle_reference(recording: Recording) -> None:
    recording.multiply(f"2 ** sin({recording.position} / 4)", f"{recording.position} < -0.7")


def double_load(recording: Recording) -> None:
    follows_load = "regexp_matches(lower(metric), 'cpu|request|rps|workload|network')"
    recording.multiply("2", f"{follows_load} AND {recording.position} >= 0")


def wobble_bystanders(recording: Recording) -> None:
    """For just the incident's window, one in five other components doubles its metrics and fails 1% of its requests."""
    recording.database.execute("CREATE TEMP TABLE causes AS SELECT unnest(?) AS name", [sorted(recording.causes)])
    subject = "coalesce(peer, component)"
    chosen = f"{subject} NOT IN (FROM causes) AND {recording.chance(subject)} < 0.2 AND {recording.position} >= 0"
    recording.multiply("2", chosen)
    recording.database.execute(
        f"UPDATE metrics SET value = value * 0.99 WHERE regexp_matches(lower(metric), 'success|avail') AND {chosen}"
    )


def shorten_baseline(recording: Recording, samples: int) -> None:
    recording.database.execute(f"""
        DELETE FROM metrics WHERE rowid IN (
            SELECT rowid FROM metrics WHERE {recording.position} < 0
            QUALIFY dense_rank() OVER (PARTITION BY component ORDER BY time DESC) > {samples})""")


def open_gaps(recording: Recording) -> None:
    lost = f"{recording.chance('time', 'component')} < 0.25"
    recording.database.execute(f"DELETE FROM metrics WHERE {recording.position} < 0 AND {lost}")


def sample_traces(recording: Recording) -> None:
    for table in ("spans", "logs"):
        recording.database.execute(
            f"DELETE FROM {table} WHERE trace_id NOT NULL AND {recording.chance('trace_id')} > 1 / 3"
        )


def forget_traces(recording: Recording) -> None:
    recording.database.execute("DELETE FROM spans")


def forget_calls(recording: Recording) -> None:
    recording.database.execute("DELETE FROM edges; DELETE FROM documents")


def take_baseline_as_incident(recording: Recording) -> None:
    """Begin three fifths of the way through the baseline's samples, and delete the fault with its first effects."""
    length = recording.window.end - recording.window.start
    calm_until = recording.window.start - length / 3
    for table, column in (("metrics", "time"), ("logs", "time"), ("spans", "start_time")):
        recording.database.execute(f"DELETE FROM {table} WHERE {column} > ?", [calm_until])
    start: datetime
    [(start,)] = recording.database.execute("SELECT quantile_disc(DISTINCT time, 0.6) FROM metrics").fetchall()
    recording.window, recording.causes = replace(recording.window, start=start, end=start + length), set()


def shuffle_columns(folder: Path, copy: Path) -> None:
    """Copy a case folder. A first column stays first only where it labels the rows of a header or a matrix."""
    shutil.copytree(folder, copy, copy_function=shutil.copyfile)
    for path in sorted([*copy.rglob("*.csv"), *copy.rglob("*.csv.gz")]):
        opened = gzip.open if path.suffix == ".gz" else open
        with opened(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file))
        fixed = len(rows) > 1 and (not rows[0][0] or not re.search(r"\d", "".join(rows[1][:2])))
        movable = range(fixed, len(rows[0]))
        order = [*range(fixed), *random.Random(path.name).sample(movable, len(movable))]
        with opened(path, "wt", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [row[index] for index in order] if len(row) == len(order) else row for row in rows
            )


SHUFFLED = "columns shuffled"
PERTURBATIONS: dict[str, Callable[[Recording], None]] = {
    "as recorded": lambda _: None,
    SHUFFLED: lambda _: None,  # done to the files, before they are loaded
    "renamed": rename,
    "units scaled": scale_units,
    "no start or end": forget_window,
    "start a minute early": lambda recording: move_start(recording, -60),
    "start a minute late": lambda recording: move_start(recording, 60),
    "unrelated step": lambda recording: drift_elsewhere(recording, "if({position} > -0.7, 5, 1)"),
    "unrelated ramp": lambda recording: drift_elsewhere(recording, "(1 + 3 * greatest(0, {position} + 2))"),
    "older baseline differs": age_reference,
    "noise": add_noise,
    "older baseline is calmer": lambda recording: flatten(recording, 0.3, f"{recording.position} < -0.7"),
    "older baseline cycles": cycle_reference,
    "half the effect": lambda recording: flatten(recording, 0.5, f"{recording.position} > -0.4"),
    "load doubles": double_load,
    "bystanders wobble": wobble_bystanders,
    "six baseline samples": lambda recording: shorten_baseline(recording, 6),
    "two baseline samples": lambda recording: shorten_baseline(recording, 2),
    "gaps in the baseline": open_gaps,
    "a third of the traces": sample_traces,
    "no traces": forget_traces,
    "no declared calls": forget_calls,
    "no fault": take_baseline_as_incident,
}
