"""Deletes cases, on request or once they are past their retention."""

import asyncio
import time

from rootward.common.v1.error_pb2 import ERROR_REASON_WRONG_STATE
from rootward.errors import CallerError
from scheduler_svc.controller.status import UNFINISHED, status
from scheduler_svc.driver.workspaces import Workspace, Workspaces
from scheduler_svc.journal.store import ConflictError
from scheduler_svc.journal.work_queue import WorkQueue

DAY_SECONDS = 86_400


async def delete_case(workspace: Workspace, case_id: str) -> None:
    """The journal goes last, so that after any failure the case is still there to be deleted again."""
    journal, peers = workspace.journal, workspace.peers
    state = await journal.load(case_id)
    unfinished = CallerError(f"Case {case_id} has not ended. Cancel it first.", reason=ERROR_REASON_WRONG_STATE)
    if status(state) in UNFINISHED:
        raise unfinished
    await peers.forget_answers(case_id)
    upload_id = state.created.sources.upload_id
    is_shared = bool(upload_id) and await asyncio.to_thread(journal.store.cases_using, upload_id) != [case_id]
    if upload_id and not is_shared:
        await peers.delete_upload(upload_id)
    try:
        await journal.delete(state)
    except ConflictError:
        return await delete_case(workspace, case_id)
    # The other cases that used it may have been deleted at the same moment.
    if is_shared and not await asyncio.to_thread(journal.store.cases_using, upload_id):
        await peers.delete_upload(upload_id)
    return None


async def delete_expired(workspaces: Workspaces, queue: WorkQueue, days: float) -> None:
    while expired := await asyncio.to_thread(queue.ended_before, time.time() - days * DAY_SECONDS):
        for key in expired:
            try:
                await delete_case(workspaces.of(key.tenant), key.id)
            except CallerError as error:
                # Another replica got there first, or a reviewer has just reopened it.
                if error.dependency:
                    raise
