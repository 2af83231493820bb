"""`rootward run`, `demo` and `resume`."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from rootward.client import Client, OutageError
from rootward.common.v1.evidence_pb2 import Sources
from rootward.common.v1.figure_pb2 import Figures
from rootward.folders import evidence_files
from rootward.investigation.v1.case_pb2 import CASE_STATE_CANCELLED, CASE_STATE_PAUSED, Case
from rootward.report.inert import one_line
from rootward.report.phrases import counted
from rootward.states import WORKING
from rootward.words import ANALYST
from rootward_app.cli import options
from rootward_app.cli.following import follow
from rootward_app.cli.location import LocalSettings, Location, evidence_roots
from rootward_app.cli.presenting import print_case
from rootward_app.inputs import bundled
from rootward_app.inputs.incident import IncidentFlags, read_case_folder
from rootward_app.inputs.policy import read_policy
from rootward_app.inputs.tests import ListedTest, read_tests
from rootward_app.report.occurrences import overview_figures
from rootward_app.report.output import print_json, print_note, warn_ignored

EXIT_PAUSED = 3
EXIT_CANCELLED = 4


@dataclass(frozen=True)
class CaseRun:
    """What `run`, `demo` and `resume` are told, and how they follow a case to its report."""

    location: Location
    local: LocalSettings
    tests_file: options.TestsFile = None
    as_json: options.AsJson = False
    quiet: Annotated[bool, Option("--quiet", help="Print no progress.")] = False
    through_outages: Annotated[
        bool, Option("--through-outages", help="With --server: keep following while it waits out an outage.")
    ] = False

    def __post_init__(self) -> None:
        if self.through_outages and not self.location.server:
            warn_ignored("--through-outages", "without --server")

    def read_tests(self) -> dict[str, ListedTest]:
        return read_tests(self.tests_file) if self.tests_file else {}

    def would_drop_model(self, case: Case) -> bool:
        models = self.local.models
        has_model = self.location.server or models.model or models.gateway_config
        return not has_model and bool(case.turns) and case.turns[-1].model != ANALYST

    def say(self, progress: str) -> None:
        if not self.quiet:
            print_note(progress)

    async def follow(self, client: Client, case_id: str, position: int, tests: Mapping[str, ListedTest]) -> Case:
        try:
            return await follow(
                client, case_id, position, tests, quiet=self.quiet, through_outages=self.through_outages
            )
        except asyncio.CancelledError:
            fate = "goes on at the server. Follow it" if self.location.server else "is saved. Carry on"
            print_note(f"\nInterrupted. Case {case_id} {fate} with:\n  {self._resuming(case_id)}")
            raise
        except OutageError as error:
            raise OutageError(
                f"{error}\nCase {case_id} is saved. Carry on with:\n  {self._resuming(case_id)}"
            ) from error

    def conclude(self, case: Case, overview: Figures) -> None:
        self.say("")
        if case.state == CASE_STATE_PAUSED:
            if self.as_json:
                print_json(case)
            retries = self.location.server and case.pause.HasField("retry_time")
            advice = "The server keeps trying. Follow it" if retries else "Once that is mended, carry on"
            print_note(
                f"Case {case.id} is PAUSED: {one_line(case.pause.message)}\n"
                f"Nothing is lost. {advice} with:\n  {self._resuming(case.id)}"
            )
            raise Exit(EXIT_PAUSED)
        print_case(case, self.location, as_json=self.as_json, overview=overview)
        if case.state == CASE_STATE_CANCELLED:
            raise Exit(EXIT_CANCELLED)

    def _resuming(self, case_id: str) -> str:
        tests = ["--tests", str(self.tests_file)] if self.tests_file else []
        return self.location.command("resume", case_id, *self.local.flags(), *tests)


async def run(
    case_dir: options.CaseDir,
    policy_file: options.PolicyFile = None,
    in_place: Annotated[
        bool, Option("--in-place", help="With --server: upload nothing; the server has CASE_DIR at the same path.")
    ] = False,
    *,
    case_run: CaseRun,
    flags: IncidentFlags,
) -> None:
    """Investigate an incident, and print the report."""
    if in_place and not case_run.location.server:
        warn_ignored("--in-place", "without --server")
    if os.path.isfile(flags.failure_output or ""):  # noqa: ASYNC240, PTH113 (a long text makes Path raise)
        print_note('--failure-output takes text, not a file\'s name. For what a file holds, give "$(cat FILE)".')
    given = read_case_folder(case_dir, flags.given())
    policy = read_policy(policy_file)
    tests = case_run.read_tests()
    policy.tests.update({name: test.description for name, test in tests.items()})
    roots = evidence_roots(given.incident, given.sources)
    async with case_run.location.investigating_client(roots, case_run.local) as client:
        if case_run.location.server and not in_place:
            await _upload(client, given.sources, case_run)
        case_run.say(f"Reading {case_dir}")
        case = await client.create_case(
            given.incident, sources=given.sources, policy=policy, hypotheses=given.hypotheses
        )
        case = await case_run.follow(client, case.id, 0, tests)
        overview = await overview_figures(client, case)
    case_run.conclude(case, overview)


async def demo(policy_file: options.PolicyFile = None, *, case_run: CaseRun) -> None:
    """Investigate a recording of a small shop whose checkouts time out, and print the report."""
    await run(bundled.demo_incident(), policy_file, case_run=case_run, flags=IncidentFlags())


async def resume(case_id: options.CaseId, case_run: CaseRun) -> None:
    """Carry on with an unfinished case, and print the report."""
    tests = case_run.read_tests()
    async with case_run.location.client() as client:
        case = await client.get_case(case_id)
    async with case_run.location.investigating_client(
        evidence_roots(case.incident, case.sources), case_run.local
    ) as client:
        resumed = await client.resume_case(case.id)
        if resumed.state in WORKING and case_run.would_drop_model(case):
            print_note(
                one_line(
                    f"So far {case.turns[-1].model} has answered. With no --model, the built-in analyst takes over."
                )
            )
        case = await case_run.follow(client, case.id, case.position, tests)
        overview = await overview_figures(client, case)
    case_run.conclude(case, overview)


async def _upload(client: Client, sources: Sources, case_run: CaseRun) -> None:
    """Make `sources` name an upload in place of its folder."""
    files, skipped = evidence_files(Path(sources.folder))
    for name, reason in skipped.items():
        print_note(one_line(f"Not uploaded: {name} ({reason})"))
    sources.ClearField("folder")
    if files:
        case_run.say(f"Uploading {counted(len(files), 'file')} to {case_run.location}")
        sources.upload_id = await client.upload_evidence(files)
