"""Stops a step whose case was cancelled while it ran, on this replica or another."""

import asyncio
from collections.abc import Coroutine

from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.cases import POLL_SECONDS, Entry, Journal
from scheduler_svc.journal.store import ConflictError


async def unless_cancelled(journal: Journal, state: CaseState, step: Coroutine[object, object, Entry]) -> Entry:
    task = asyncio.create_task(step)
    try:
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            if (await journal.load(state.id)).cancellation != state.cancellation:
                raise ConflictError
        return task.result()
    finally:
        task.cancel()
