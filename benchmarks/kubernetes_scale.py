"""CPU time to load and diagnose a saved cluster of 5,000 pods, against one of 500."""

import tempfile
import time
from pathlib import Path

from evidence_svc.analysis.kubernetes.detector import observations
from tests.support.folders import loaded
from tests.support.library_cluster import Library

REPLICAS = 5


def seconds_for(pods: int) -> float:
    cluster = Library()
    for number in range(pods // REPLICAS):
        callee = f"app{number // 2}:80"
        cluster.app(f"app{number}", 80, "alder", replicas=REPLICAS, NEXT_ADDR=callee, UNUSED_ADDR="promo:80")
    for number in range(0, pods // REPLICAS, 50):
        cluster.crashing(f"app{number}", 137, "OOMKilled")
    files = cluster.as_files()
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        found = observations(loaded(Path(folder), files))
        assert sum(bool(each.mechanism) for each in found) == pods // REPLICAS // 50
        return time.process_time() - began


if __name__ == "__main__":
    seconds_for(250)  # pays for the imports
    small, large = seconds_for(500), seconds_for(5000)
    print(f"500 pods: {small:.2f} s; 5,000 pods: {large:.2f} s; ratio {large / small:.1f}")
