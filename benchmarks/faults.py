"""The fault test at full size. Run it as `python -m benchmarks.faults [--temporal]`."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from pprint import pprint

from tests.support.cluster import running_temporal
from tests.support.faults import disturbed_run
from tests.support.postgres import running_postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=50, help="how many run at once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model-seconds", type=float, default=2)
    parser.add_argument("--temporal", action="store_true")
    options = vars(parser.parse_args())
    with (
        tempfile.TemporaryDirectory() as folder,
        running_temporal(Path(folder)) if options.pop("temporal") else nullcontext() as temporal,
        running_postgres() as postgres,
    ):
        report, _ = asyncio.run(disturbed_run(Path(folder), postgres, temporal=temporal, **options))
    pprint(report)
    sys.exit(bool(report.different or report.not_replayed or report.bought_again_without_cause))


if __name__ == "__main__":
    main()
