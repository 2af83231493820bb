"""What sees to it that `advance` is called: a loop in this process, or Temporal."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from scheduler_svc.journal.work_queue import CaseKey


class CaseEngine(Protocol):
    def running(self) -> AbstractAsyncContextManager[None]:
        """Drive cases for the length of the block."""

    def wake(self, key: CaseKey) -> None:
        """Have the case advanced soon. If that is lost in a crash, the work queue still has the case."""

    def raise_if_stuck(self, key: CaseKey) -> None:
        """Tell a watcher of a failure that could not be put in the journal, so that it does not wait for ever."""

    async def check_ready(self) -> None: ...
