"""Injects each of the example shop's faults, and investigates it from a live Prometheus alone.

Run: python -m benchmarks.live_faults
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.live_case import investigate_live

FAULTS = ("exhausted-pool", "bad-deploy", "slow-dependency", "memory-leak", None)


def main() -> None:
    for fault in FAULTS:
        with TemporaryDirectory() as folder:
            case = investigate_live(Path(folder), fault, baseline_seconds=60, fault_seconds=30)
        suspects = [suspect["component"] for suspect in case["diagnosis"]["suspects"]]
        print(fault or "no fault", case["state"], *suspects, sep="\t", flush=True)


if __name__ == "__main__":
    main()
