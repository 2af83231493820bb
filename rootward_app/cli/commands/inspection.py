"""`rootward inspect`."""

from contextlib import AsyncExitStack
from typing import Annotated

from typer import Option

from rootward.errors import calling
from rootward.evidence.v1.evidence_pb2 import GetOverviewRequest, InspectSourcesRequest, InspectSourcesResponse
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.report import phrases
from rootward.report.inert import one_line
from rootward.runtime.channels import connect
from rootward_app.cli import options
from rootward_app.cli.location import evidence_roots, throwaway_storage
from rootward_app.inputs.incident import IncidentFlags, read_case_folder
from rootward_app.launcher.services import embedded_dependency
from rootward_app.launcher.settings import ServiceName, Settings, SourceSettings
from rootward_app.report.output import as_dict, print_json, print_text


async def inspect(
    case_dir: options.CaseDir,
    overview: Annotated[
        bool, Option("--overview", help="Also print the overview that a case would start with.")
    ] = False,
    as_json: options.AsJson = False,
    *,
    sources: SourceSettings,
    flags: IncidentFlags,
) -> None:
    """Show what is understood of a case folder. No model is called, and nothing is kept."""
    given = read_case_folder(case_dir, flags.given())
    async with AsyncExitStack() as stack:
        settings = Settings(throwaway_storage(stack), evidence_roots(given.incident, given.sources), sources=sources)
        address = await stack.enter_async_context(embedded_dependency(ServiceName.EVIDENCE, settings))
        evidence = EvidenceServiceStub(await stack.enter_async_context(connect(address)))
        with calling("evidence service"):
            found = await evidence.InspectSources(InspectSourcesRequest(incident=given.incident, sources=given.sources))
            request = GetOverviewRequest(incident=given.incident, sources=given.sources)
            text = (await evidence.GetOverview(request)).overview.text if overview else None
    if as_json:
        print_json({"incident": given.incident, **as_dict(found), "overview": text})
        return
    print_text(one_line(f"Incident: {phrases.symptom(given.incident)}") + "\n")
    _print_reports(found)
    if text:
        print_text(f"\n{text}")


def _print_reports(found: InspectSourcesResponse) -> None:
    for report in found.reports:
        rows = f", {phrases.counted(report.rows, 'row')}" if report.rows else ""
        broken = f", {report.broken_rows:,} BROKEN" if report.broken_rows else ""
        print_text(one_line(f"{report.name}: {report.kind or 'NOT USED'}{rows}{broken}"))
        if report.detail:
            print_text(f"    {one_line(report.detail)}")
    if found.warnings:
        print_text("".join(f"\nWarning: {one_line(warning)}" for warning in found.warnings))
