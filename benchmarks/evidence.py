"""The first overview of a large folder of logs and spans, beside DuckDB just loading the same files.

    python -m benchmarks.evidence [--megabytes 1000] [--rounds 3] [--logs]

Each measurement gets a fresh process and an empty cache. The rounds take turns, and each figure is their median.
"""

import argparse
import resource
import shutil
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.evidence_data import END, FAULTY, START, write_logs, write_telemetry
from evidence_svc.sources.files.cache import DatabaseCache
from evidence_svc.sources.files.listing import list_folder
from evidence_svc.sources.files.source import FolderSource, folder_notes
from evidence_svc.store.window import Bounds, Window
from rootward.redaction import Redactor

MAXRSS_PER_MB = 10**6 if sys.platform == "darwin" else 10**6 / 1024
WINDOW = Window(START.replace(tzinfo=None), END.replace(tzinfo=None))
LOG_TRIALS = [(1000, 10, "text"), (10_000, 10, "text"), (1, 250_000, "text"), (1, 250_000, "JSON")]
LATER_QUERY = '{"query": "SELECT component, count(*) FROM spans WHERE error GROUP BY ALL"}'


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(work: Callable[[], object]) -> Cost:
    started, cpu_started = time.perf_counter(), time.process_time()
    work()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_PER_MB
    return Cost(time.perf_counter() - started, time.process_time() - cpu_started, megabytes)


def load_with_duckdb(folder: Path, database: str) -> None:
    with duckdb.connect(database) as connection:
        connection.execute("SET enable_progress_bar = false")
        for kind in ("logs", "spans"):
            connection.execute(f"CREATE TABLE {kind} AS FROM read_csv(?)", [f"{folder}/{kind}-*.csv"])


def duckdb_to_a_file(folder: Path, scratch: Path) -> Cost:
    return cost_of(lambda: load_with_duckdb(folder, str(scratch / "plain.duckdb")))


def duckdb_in_memory(folder: Path, _: Path) -> Cost:
    return cost_of(lambda: load_with_duckdb(folder, ":memory:"))


def overview(folder: Path, scratch: Path) -> Cost:
    cache = DatabaseCache(scratch, Redactor())

    def source() -> FolderSource:
        listing = list_folder(folder)
        return FolderSource(
            cache.telemetry(listing, Bounds(WINDOW.start, WINDOW.end), ""), folder_notes(listing, cache.redactor)
        )

    cost = cost_of(lambda: (source().overview(), source().tools()))
    loaded = source()
    if f"1. `{FAULTY}`" not in loaded.overview().text:
        raise SystemExit("The overview does not rank the faulty service first.")
    # With the files moved away, a later tool can only answer from what was loaded.
    moved = folder.rename(folder.with_name("moved"))
    sql = next(tool for tool in loaded.tools() if tool.name == "sql")
    sql.run(loaded.subject, sql.arguments.model_validate_json(LATER_QUERY))
    moved.rename(folder)
    if source().subject is not loaded.subject:
        raise SystemExit("A later request read the files again.")
    return cost


def only_load(folder: Path, scratch: Path) -> Cost:
    cache = DatabaseCache(scratch, Redactor())
    return cost_of(lambda: cache.load(list_folder(folder), Bounds(WINDOW.start, WINDOW.end), ""))


def time_logs(scratch: Path) -> None:
    """Logs of text and JSON, which Python reads line by line unless they are large and regular."""
    print(f"{'Loading':40} CPU s")
    for files, lines, layout in LOG_TRIALS:
        folder = scratch / f"{files}-{layout}"
        write_logs(folder, files, lines, layout)
        cost = in_a_fresh_process(only_load, folder)
        print(f"{f'{files:,} x {lines:,} lines of {layout}':40} {cost.cpu_seconds:5.1f}")


def in_a_fresh_process(measure: Callable[[Path, Path], Cost], folder: Path) -> Cost:
    scratch = folder.with_name("scratch")
    scratch.mkdir()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        cost = pool.submit(measure, folder, scratch).result()
    shutil.rmtree(scratch)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--logs", action="store_true", help="time many small logs and a long one instead")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if arguments.logs:
            time_logs(Path(scratch))
            return
        whole, tenth = Path(scratch, "whole"), Path(scratch, "tenth")
        # A child's peak memory starts from its parent's, so the parent stays small.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            list(pool.map(write_telemetry, (whole, tenth), (arguments.megabytes * 10**6, arguments.megabytes * 10**5)))
        print(f"{sum(path.stat().st_size for path in whole.iterdir()) / 1e6:.0f} MB of CSV")
        trials = {
            "Overview": (overview, whole),
            "DuckDB, to a file": (duckdb_to_a_file, whole),
            "DuckDB, in memory": (duckdb_in_memory, whole),
            "Overview of a tenth": (overview, tenth),
        }
        rounds = [[in_a_fresh_process(*trial) for trial in trials.values()] for _ in range(arguments.rounds)]
    costs = [
        Cost(*(median(vars(cost)[key] for cost in each) for key in vars(each[0]))) for each in zip(*rounds, strict=True)
    ]
    print(f"{'':20}  wall s   CPU s  peak MB  overview's ratio: wall    CPU")
    for name, cost in zip(trials, costs, strict=True):
        ratios = f"{costs[0].seconds / cost.seconds:23.2f} {costs[0].cpu_seconds / cost.cpu_seconds:6.2f}"
        print(f"{name:20} {cost.seconds:7.1f} {cost.cpu_seconds:7.1f} {cost.megabytes:8.0f} {ratios}")


if __name__ == "__main__":
    main()
