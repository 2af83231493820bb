"""Runs one incident of an evaluation. Nothing here knows the answer."""

import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from rootward.client import Client, RootwardError
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1.case_pb2 import CASE_STATE_CHANGE_REQUESTED, CASE_STATE_NEEDS_REVIEW, Case
from rootward.words import CASE_STATE
from rootward_app.inputs.incident import read_case_folder


@dataclass(frozen=True)
class Trial:
    name: str
    # Empty if no case could be created.
    case: Case
    seconds: float
    failure: str = ""


async def run_trial(
    client: Client, folder: Path, policy: Policy, *, replay: bool, ignore_window: bool = False
) -> Trial:
    started, case = time.monotonic(), Case()
    try:
        given = read_case_folder(folder, {"start": "", "end": ""} if ignore_window else None)
        case = await client.create_case(
            given.incident, sources=given.sources, policy=policy, hypotheses=given.hypotheses
        )
        case = await client.wait(case.id, until_waiting=True)
        failure = _lack_of_outcome(case) or (await _replay_difference(client, case) if replay else "")
    except RootwardError as error:
        failure = str(error)
    return Trial(folder.name, case, time.monotonic() - started, failure)


def _lack_of_outcome(case: Case) -> str:
    if case.state in (CASE_STATE_CHANGE_REQUESTED, CASE_STATE_NEEDS_REVIEW):
        return ""
    return f"It is {CASE_STATE.word(case.state).upper()}, with no outcome. {case.pause.message}".strip()


async def _replay_difference(client: Client, case: Case) -> str:
    with TemporaryFile() as package:
        await client.export_case(case.id, package)
        package.seek(0)
        replayed = await client.replay_package(package)
    fields = [name for name in Case.DESCRIPTOR.fields_by_name if getattr(case, name) != getattr(replayed, name)]
    return f"The replayed case differs in {', '.join(fields)}." if fields else ""
