"""Streams packages in and out, through a temporary file so that memory does not grow with their size."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import IO

from rootward.errors import OutageError
from rootward.investigation.v1.investigation_pb2 import ImportCaseRequest, ReplayPackageRequest
from scheduler_svc.api.views import as_case
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.package import MAX_UNPACKED_BYTES, bad_package, write_package
from scheduler_svc.journal.replay import replay
from scheduler_svc.journal.store import Store

CHUNK_BYTES = 1024 * 1024


async def exported(store: Store, state: CaseState) -> AsyncIterator[bytes]:
    with _scratch_file() as file:
        await asyncio.to_thread(write_package, store, state, file)
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


@asynccontextmanager
async def replayed(
    requests: AsyncIterator[ImportCaseRequest] | AsyncIterator[ReplayPackageRequest],
) -> AsyncIterator[tuple[IO[bytes], CaseState]]:
    with _scratch_file() as file:
        async for request in requests:
            file.write(request.chunk)
            if file.tell() > MAX_UNPACKED_BYTES:
                raise bad_package(f"it is too large (over {MAX_UNPACKED_BYTES:,} bytes)")
        yield file, await asyncio.to_thread(_replayed, file)


def _replayed(file: IO[bytes]) -> CaseState:
    """Once stored, a case that cannot be shown would make every list that holds it fail."""
    state = replay(file)
    try:
        as_case(state)
    except (ArithmeticError, ValueError) as error:
        raise bad_package(f"its figures do not add up ({error})") from error
    return state


@contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        raise OutageError(f"The temporary folder cannot hold the package: {error}", dependency="disk") from error
