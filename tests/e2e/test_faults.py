"""The short form of the fault test. benchmarks/faults.py is the long one."""

from contextlib import nullcontext

import pytest

from rootward.investigation.v1.case_pb2 import CASE_STATE_CHANGE_REQUESTED
from tests.support.cluster import running_temporal
from tests.support.faults import disturbed_run
from tests.support.postgres import running_postgres


@pytest.mark.parametrize("engine", ["leases", "temporal"])
async def test_no_kill_changes_a_case_or_buys_a_finished_call_again(tmp_path, engine):
    with (
        running_temporal(tmp_path) if engine == "temporal" else nullcontext() as temporal,
        running_postgres() as server,
    ):
        report, undisturbed = await disturbed_run(tmp_path, server, cases=6, seed=1, temporal=temporal)
    assert undisturbed.state == CASE_STATE_CHANGE_REQUESTED
    assert all(report.under_way.values())
    assert (report.different, report.not_replayed, report.bought_again_without_cause) == ([], [], 0)
