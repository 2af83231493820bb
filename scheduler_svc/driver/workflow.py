"""The Temporal workflow. It is frozen: running histories replay against it, so all logic belongs in the activity."""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

WORKFLOW = "RootwardCase"
ACTIVITY = "advance"
WAKE = "wake"


@workflow.defn(name=WORKFLOW)
class CaseWorkflow:
    def __init__(self) -> None:
        self._woken = False

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        self._woken = True

    @workflow.run
    async def run(self, tenant: str, case_id: str) -> None:
        while not workflow.info().is_continue_as_new_suggested():
            self._woken = False
            wait_seconds: float | None = await workflow.execute_activity(
                ACTIVITY,
                args=[tenant, case_id],
                start_to_close_timeout=timedelta(days=1),
                heartbeat_timeout=timedelta(seconds=6),
                retry_policy=RetryPolicy(
                    initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=2)
                ),
            )
            if wait_seconds is None and not self._woken:
                return
            if wait_seconds:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._woken, timeout=wait_seconds)
        workflow.continue_as_new(args=[tenant, case_id])
