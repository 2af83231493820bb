"""Checks services by calling them: a server's, or ones started here as `serve` would start them."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

import grpc
from google.protobuf.timestamp_pb2 import Timestamp
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from rootward.common.v1.error_pb2 import (
    ERROR_REASON_NOT_ALLOWED,
    ERROR_REASON_UNAUTHENTICATED,
    ERROR_REASON_UNUSABLE_EVIDENCE,
)
from rootward.common.v1.evidence_pb2 import Incident, SourceReport
from rootward.errors import CallerError, RootwardError, calling
from rootward.evidence.v1.evidence_pb2 import InspectSourcesRequest
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.gateway.v1.gateway_pb2 import ListProfilesRequest, Profile
from rootward.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from rootward.investigation.v1.investigation_pb2 import GetCallerRequest
from rootward.investigation.v1.investigation_pb2_grpc import InvestigationServiceStub
from rootward.report.phrases import model_names
from rootward.runtime.channels import Credentials, connect
from rootward_app.cli.doctor.checks import TIMEOUT_SECONDS, Check, Status
from rootward_app.cli.location import throwaway_storage
from rootward_app.launcher.services import embedded_dependency
from rootward_app.launcher.settings import TOKEN_VARIABLE, ServiceName, Settings

HEALTH_NAMES = {
    ServiceName.SCHEDULER: "rootward.investigation.v1.InvestigationService",
    ServiceName.CONSOLIDATOR: "rootward.consolidator.v1.ConsolidatorService",
    ServiceName.GATEWAY: "rootward.gateway.v1.GatewayService",
    ServiceName.EVIDENCE: "rootward.evidence.v1.EvidenceService",
}
SOURCE_WINDOW_SECONDS = 300
SOURCE_TIMEOUT_SECONDS = 120
SOURCE_REMEDY = "Check the address and the credentials."
TOKEN_REMEDY = f"Put a token from `rootward token` in {TOKEN_VARIABLE} or --token-file."


async def check_server(
    address: str, credentials: Credentials, expected: ServiceName | None = None
) -> AsyncIterator[Check]:
    """Check the service that is expected at an address, or else all that are served there."""
    label = expected or "server"
    async with connect(address, credentials) as channel:
        try:
            readiness = await _readiness(channel, [expected] if expected else list(ServiceName))
        except RootwardError as error:
            remedy = f"Start it at {address}; if it uses TLS, check --ca, --client-cert and --client-key."
            yield Check.failed(label, error, remedy)
            return
        if not readiness:
            yield Check.failed(label, f"{address} answers, but as something else.", "Mend the address.")
        for name, ready in readiness.items():
            remedy = "Its log names what it waits for; so does `rootward doctor` run beside it."
            yield (
                Check.passed(name, f"Ready at {address}.")
                if ready
                else Check.failed(name, f"It runs at {address}, but is not ready.", remedy)
            )
        async for check in _abilities(channel, list(readiness), as_peer=expected is not None):
            yield check


async def check_embedded(name: ServiceName, settings: Settings) -> AsyncIterator[Check]:
    """Start the gateway or the evidence service, on storage that is thrown away."""
    if name is ServiceName.EVIDENCE and not settings.sources.are_live():
        return
    async with AsyncExitStack() as stack:
        try:
            private = replace(settings, storage=throwaway_storage(stack), roots=[])
            address = await stack.enter_async_context(embedded_dependency(name, private))
        except RootwardError as error:
            yield Check.failed(name, error, "It will not start until this is mended.")
            return
        async for check in _abilities(await stack.enter_async_context(connect(address)), [name], as_peer=True):
            yield check


async def _readiness(channel: grpc.aio.Channel, names: Sequence[ServiceName]) -> dict[ServiceName, bool]:
    stub: Any = HealthStub(channel)
    readiness = {}
    for name in names:
        with calling("server"):
            try:
                health = await stub.Check(HealthCheckRequest(service=HEALTH_NAMES[name]), timeout=TIMEOUT_SECONDS)
            except grpc.aio.AioRpcError as error:
                if error.code() is grpc.StatusCode.NOT_FOUND:
                    continue
                raise
        readiness[name] = health.status == HealthCheckResponse.SERVING
    return readiness


async def _abilities(channel: grpc.aio.Channel, names: Sequence[ServiceName], *, as_peer: bool) -> AsyncIterator[Check]:
    """A person's token need not reach every service; a scheduler's must."""
    probes = {
        ServiceName.SCHEDULER: ("token", _token),
        ServiceName.GATEWAY: ("profiles", _profiles),
        ServiceName.EVIDENCE: ("sources", _sources),
    }
    for label, probe in (probes[name] for name in names if name in probes):
        try:
            with calling("server"):
                checks = await probe(channel)
        except RootwardError as error:
            if error.reason == ERROR_REASON_UNAUTHENTICATED:
                yield Check.failed("token", error, TOKEN_REMEDY)
                return
            if error.reason != ERROR_REASON_NOT_ALLOWED:
                checks = [Check.failed(label, error, "See the server's log.")]
            elif as_peer:
                checks = [Check.failed("token", error, "A scheduler needs a token with the role service.")]
            else:
                checks = [Check(label, Status.SKIPPED, str(error))]
        for check in checks:
            yield check


async def _token(channel: grpc.aio.Channel) -> list[Check]:
    who = await InvestigationServiceStub(channel).GetCaller(GetCallerRequest(), timeout=TIMEOUT_SECONDS)
    known = f"It is {who.name}, with the role {who.role} in the tenant {who.tenant}."
    return [Check.passed("token", known if who.name else "This server asks for none.")]


async def _profiles(channel: grpc.aio.Channel) -> list[Check]:
    listed = await GatewayServiceStub(channel).ListProfiles(ListProfilesRequest(), timeout=TIMEOUT_SECONDS)
    return [_profile(profile) for profile in listed.profiles]


def _profile(profile: Profile) -> Check:
    name, detail = f"profile {profile.name}", f"Answered by {model_names(model.name for model in profile.models)}."
    if unpriced := [model.name for model in profile.models if not model.priced]:
        problem = f"{detail} No price is known for {', '.join(unpriced)}, so caps in money do not bind."
        return Check(name, Status.WARNING, problem, "Give its price in --gateway-config.")
    return Check.passed(name, detail)


async def _sources(channel: grpc.aio.Channel) -> list[Check]:
    now = int(time.time())
    recently = Incident(
        title="doctor", start=Timestamp(seconds=now - SOURCE_WINDOW_SECONDS), end=Timestamp(seconds=now)
    )
    try:
        with calling("evidence service"):
            found = await EvidenceServiceStub(channel).InspectSources(
                InspectSourcesRequest(incident=recently), timeout=SOURCE_TIMEOUT_SECONDS
            )
    except CallerError as error:
        if error.reason == ERROR_REASON_UNUSABLE_EVIDENCE:  # It has no live source.
            return []
        raise
    return [_source(report) for report in found.reports]


def _source(report: SourceReport) -> Check:
    name = f"source {report.name}"
    if report.kind == "gap":
        return Check(name, Status.WARNING, report.detail, "Cases run without these, and say so.")
    if report.kind:
        return Check.passed(name, report.detail or f"It has {report.kind}.")
    return Check.failed(name, report.detail, SOURCE_REMEDY)
