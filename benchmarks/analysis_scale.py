"""How the analysis grows with the system: every component slows at once, 500 of them and then 5,000.

python -m benchmarks.analysis_scale
"""

import time
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.accuracy_trial import investigate
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Window

START = datetime.fromisoformat("2031-03-04T10:00:00")
SIZES = (500, 5000)


def cpu_seconds(components: int, with_calls: bool) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder, "telemetry.duckdb")
        with duckdb.connect(path) as database:
            database.execute(files("evidence_svc.store").joinpath("schema.sql").read_text("utf-8"))
            database.execute(
                """INSERT INTO metrics (time, component, metric, value)
                SELECT $1::TIMESTAMP + to_seconds(second), 's' || number, 'latency_ms',
                       (20 + number % 7) * if(second < 0, 1, 9) * (1 + hash(second, number) % 10 / 100)
                FROM range($2) a(number), range(-600, 180, 15) b(second)""",
                [START, components],
            )
            if with_calls:
                tree = "SELECT 's' || ((number - 1) // 4), 's' || number FROM range(1, ?) a(number)"
                database.execute(f"INSERT INTO edges (caller, callee) {tree}", [components])
        began = time.process_time()
        investigate(Telemetry(path, Window(START, START + timedelta(seconds=180))))
        return time.process_time() - began


def main() -> None:
    cpu_seconds(10, with_calls=True)  # Warms up imports and caches.
    for with_calls in (False, True):
        few, many = (cpu_seconds(size, with_calls) for size in SIZES)
        print(f"calls {'known' if with_calls else 'unknown'}: {few:.2f} s, then {many:.2f} s: {many / few:.1f} times")


if __name__ == "__main__":
    main()
