"""Time and peak memory of a whole `rootward run`, beside a bare interpreter start in the same run.

    python -m benchmarks.case_time FOLDER_OF_INCIDENTS [--every N]

Each case gets a fresh process and an empty data folder, so nothing is cached but what the system caches.
"""

import argparse
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory

MAXRSS_PER_MB = 10**6 if sys.platform == "darwin" else 10**6 / 1024


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(*arguments: str) -> Measurement:
    started = time.perf_counter()
    with Popen([sys.executable, *arguments], stdout=DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: python {' '.join(arguments)}")
    return Measurement(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / MAXRSS_PER_MB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth incident")
    given = parser.parse_args()
    cases = sorted(path.parent for path in given.folder.glob("*/incident.toml"))[:: given.every]
    if not cases:
        sys.exit(f"No folder in {given.folder} has an incident.toml.")
    bare, runs = [], []
    for case in cases:
        bare.append(measure("-c", "pass"))
        with TemporaryDirectory() as data_dir:
            runs.append(measure("-m", "rootward_app", "run", str(case), "--data-dir", data_dir, "--json", "--quiet"))
        print(f"{case.name}: {runs[-1].seconds:.2f} s, {runs[-1].megabytes:.0f} MB", file=sys.stderr)
    print(f"{len(cases)} cases{'seconds':>18}{'CPU seconds':>13}{'peak MB':>9}")
    for label, pick, among in (("bare start", median, bare), ("median run", median, runs), ("largest", max, runs)):
        seconds, cpu_seconds, megabytes = map(pick, zip(*(vars(one).values() for one in among), strict=True))
        print(f"{label:<16}{seconds:>10.3f}{cpu_seconds:>13.3f}{megabytes:>9.0f}")
    ratio = median(run.seconds / start.seconds for run, start in zip(runs, bare, strict=True))
    print(f"The median run takes {ratio:.0f} times a bare start.")


if __name__ == "__main__":
    main()
