"""`rootward run` and `rootward resume`."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rootward.client import Client, OutageError
from rootward.investigation.v1.case_pb2 import CASE_STATE_CANCELLED, CASE_STATE_PAUSED, Case
from rootward_cli import options
from rootward_cli.following import follow
from rootward_cli.inputs.incident import evidence_roots, read_case_folder
from rootward_cli.inputs.policy import read_policy
from rootward_cli.inputs.tests import ListedTest, read_tests
from rootward_cli.location import Location
from rootward_cli.output import one_line, print_json, print_note
from rootward_cli.presenting import print_case
from rootward_cli.settings import ModelSettings

EXIT_PAUSED = 3
EXIT_CANCELLED = 4
PANEL = "Incident (each stands in for its key in incident.toml)"

Text = Annotated[str | None, Option(metavar="TEXT", rich_help_panel=PANEL)]
Time = Annotated[str | None, Option(metavar="TIME", help="Such as 2026-03-05T14:00:00Z.", rich_help_panel=PANEL)]
Revision = Annotated[str | None, Option(metavar="REVISION", rich_help_panel=PANEL)]
Quiet = Annotated[bool, Option("--quiet", help="Print no progress.")]


async def run(
    case_dir: Annotated[Path, Argument(metavar="CASE_DIR", help="A folder of telemetry files and incident.toml.")],
    policy_file: options.PolicyFile = None,
    tests_file: options.TestsFile = None,
    *,
    location: Location,
    as_json: options.AsJson = False,
    quiet: Quiet = False,
    models: ModelSettings,
    title: Text = None,
    description: Text = None,
    start: Time = None,
    end: Time = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="For times that name none. UTC otherwise.", rich_help_panel=PANEL)
    ] = None,
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="For a fault in code.", resolve_path=True, rich_help_panel=PANEL)
    ] = None,
    revision: Revision = None,
    good_revision: Revision = None,
    failure_output: Text = None,
    hypothesis: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Can be repeated. The model then frames none.", rich_help_panel=PANEL),
    ] = None,
) -> None:
    """Investigate an incident, and print the report."""
    flags = {
        "title": title,
        "description": description,
        "start": start,
        "end": end,
        "timezone": timezone,
        "repo": repo and str(repo),
        "revision": revision,
        "good_revision": good_revision,
        "failure_output": failure_output,
        "hypotheses": hypothesis or None,
    }
    given = read_case_folder(case_dir, flags)
    policy = read_policy(policy_file)
    sitting = Sitting(location, models, tests_file, as_json, quiet)
    tests = sitting.read_tests()
    policy.tests.update({name: test.description for name, test in tests.items()})
    async with sitting.location.investigator(evidence_roots(given.incident, given.sources), models) as client:
        sitting.say(f"Reading {case_dir}")
        case = await client.create_case(
            given.incident, sources=given.sources, policy=policy, hypotheses=given.hypotheses
        )
        sitting.say(f"Case {case.id}")
        case = await sitting.see_through(client, case.id, 0, tests)
    sitting.conclude(case)


async def resume(
    case_id: options.CaseId,
    tests_file: options.TestsFile = None,
    *,
    location: Location,
    as_json: options.AsJson = False,
    quiet: Quiet = False,
    models: ModelSettings,
) -> None:
    """Carry on with an unfinished case, and print the report."""
    sitting = Sitting(location, models, tests_file, as_json, quiet)
    tests = sitting.read_tests()
    async with sitting.location.records() as client:
        case = await client.get_case(case_id)
    async with sitting.location.investigator(evidence_roots(case.incident, case.sources), models) as client:
        await client.resume_case(case.id)
        case = await sitting.see_through(client, case.id, case.position, tests)
    sitting.conclude(case)


@dataclass(frozen=True)
class Sitting:
    """One stretch of work on a case, from the command's start to its report."""

    location: Location
    models: ModelSettings
    tests_file: Path | None
    as_json: bool
    quiet: bool

    def read_tests(self) -> dict[str, ListedTest]:
        return read_tests(self.tests_file) if self.tests_file else {}

    def say(self, progress: str) -> None:
        if not self.quiet:
            print_note(progress)

    async def see_through(self, client: Client, case_id: str, position: int, tests: Mapping[str, ListedTest]) -> Case:
        try:
            return await follow(client, case_id, position, tests, quiet=self.quiet)
        except asyncio.CancelledError:
            fate = "goes on at the server. Follow it" if self.location.server else "is saved. Carry on"
            print_note(f"\nInterrupted. Case {case_id} {fate} with:\n  {self._resuming(case_id)}")
            raise
        except OutageError as error:
            raise OutageError(
                f"{error}\nCase {case_id} is saved. Carry on with:\n  {self._resuming(case_id)}"
            ) from error

    def conclude(self, case: Case) -> None:
        self.say("")
        if case.state == CASE_STATE_PAUSED:
            if self.as_json:
                print_json(case)
            print_note(
                f"Case {case.id} is PAUSED: {one_line(case.pause.message)}\n"
                f"Nothing is lost. Once that is mended, carry on with:\n  {self._resuming(case.id)}"
            )
            raise Exit(EXIT_PAUSED)
        print_case(case, self.location, as_json=self.as_json)
        if case.state == CASE_STATE_CANCELLED:
            raise Exit(EXIT_CANCELLED)

    def _resuming(self, case_id: str) -> str:
        flags = {
            "--model": self.models.model,
            "--base-url": self.models.base_url,
            "--gateway-config": self.models.gateway_config,
            "--timeout": self.models.timeout_seconds,
            "--tests": self.tests_file,
        }
        words = [word for flag, value in flags.items() if value for word in (flag, str(value))]
        return self.location.command("resume", case_id, *words)
