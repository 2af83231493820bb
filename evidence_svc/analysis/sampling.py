"""Which traces and log lines the analysis reads, where there are too many to read them all."""

import json
from dataclasses import dataclass

from evidence_svc.analysis.clock import clock
from evidence_svc.store.telemetry import Telemetry

# Up to this many rows, all are read. Past it, about this many spans are, which still measures a share to a hundredth.
MOST_ROWS = 500_000
SAMPLED_SPANS = 125_000
# Of a kind of span that would have fewer than this in the sample, every trace is read.
ENOUGH_OF_A_KIND = 300
ALIKE_START = 24


@dataclass(frozen=True)
class TraceSample:
    """One trace in `every` is read. The `rare` ones, known by the hashes of their IDs, are read too."""

    every: int = 1
    rare: tuple[int, ...] = ()

    @property
    def drawn_sql(self) -> str:
        """Whether a row's trace is among those that chance picks, in which shares are true with no weights."""
        return f"hash(trace_id) % {self.every} = 0" if self.every > 1 else "true"

    @property
    def spans_sql(self) -> str:
        """The spans to read, each with the `weight` of how many it stands for."""
        if self.every == 1:
            return "SELECT *, 1 AS weight FROM main.spans"
        is_rare = f"hash(trace_id) IN (SELECT unnest('{json.dumps(self.rare)}'::UBIGINT[]))"
        return f"""SELECT * EXCLUDE (is_whole), if(is_whole, 1, {self.every}) AS weight
            FROM (SELECT *, trace_id IS NULL OR {is_rare} AS is_whole FROM main.spans)
            WHERE is_whole OR {self.drawn_sql}"""

    @property
    def storage_sql(self) -> str:
        """A sample is worth keeping between its uses in one query. All the spans would take too much memory."""
        return "MATERIALIZED" if self.every > 1 else "NOT MATERIALIZED"


def trace_sample(telemetry: Telemetry) -> TraceSample:
    [(spans,)] = telemetry.rows("SELECT count(*) FROM spans")
    if spans <= MOST_ROWS:
        return TraceSample()
    every = spans // SAMPLED_SPANS
    kind = f"hash(component, operation, error, {clock(telemetry).seconds_sql('start_time')} < 0)"
    rare = telemetry.rows(
        f"""SELECT DISTINCT hash(trace_id) FROM spans WHERE {kind} IN (
            SELECT {kind} AS kind FROM spans GROUP BY kind HAVING count(*) < {every * ENOUGH_OF_A_KIND})
        LIMIT {MOST_ROWS}"""
    )
    return TraceSample(every, tuple(sorted(each for (each,) in rare))) if len(rare) < MOST_ROWS else TraceSample()


def lines_sql(telemetry: Telemetry, wanted: str) -> str:
    """The wanted log lines, each with its `row`, its `slice`, and how many `lines` it stands for.

    In a very large log, routine lines of one slice that start alike and are equally long are taken for one pattern,
    and only the first is read. Counts stay exact, and a rare line is not left to chance.
    """
    slice_sql = clock(telemetry).slice_sql("time")
    [(lines,)] = telemetry.rows("SELECT count(*) FROM logs")
    if lines <= MOST_ROWS:
        return f"SELECT *, rowid AS row, {slice_sql} AS slice, 1 AS lines FROM logs WHERE {wanted}"
    alike = f"if(level IN ('TRACE', 'DEBUG', 'INFO'), hash(left(message, {ALIKE_START}), strlen(message)), hash(rowid))"
    return f"""SELECT logs.* REPLACE (first AS time), row, slice, lines FROM logs JOIN (
        SELECT {slice_sql} AS slice, min(rowid) AS row, min(time) AS first, count(*) AS lines FROM logs WHERE {wanted}
        GROUP BY slice, hash(component, level, span_id IS NULL, {alike})) ON logs.rowid = row"""
