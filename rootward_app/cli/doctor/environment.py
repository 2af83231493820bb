"""Checks what a server needs around it: its protection, evidence roots and destinations, git, Temporal and traces."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from rootward.errors import RootwardError
from rootward.runtime.security import is_local
from rootward.runtime.tracing import tracing
from rootward_app.cli.doctor.checks import TIMEOUT_SECONDS, Check, Status
from rootward_app.launcher.preflight import destination_names
from rootward_app.launcher.settings import ListenerSettings, Settings
from rootward_app.runner.process import run_command


def check_protection(listener: ListenerSettings) -> Check:
    name = "access"
    try:
        listener.security().check(listener.host)
        listener.checked_public_url()
    except RootwardError as error:
        return Check.failed(name, error, "`rootward serve` will not start until this is mended.")
    guards = {"tokens": listener.access_file, "TLS": listener.tls_cert, "client certificates": listener.tls_client_ca}
    detail = f"A server would listen on {listener.host}, with {', '.join(filter(guards.get, guards)) or 'no tokens'}."
    if is_local(listener.host):
        return Check.passed(name, detail)
    if not (listener.access_file or listener.tls_client_ca):
        return Check(name, Status.WARNING, f"{detail} Anyone who reaches it may do anything.", "Give --access-file.")
    if not listener.tls_cert:
        return Check(name, Status.WARNING, f"{detail} They travel in the clear.", "Give --tls-cert and --tls-key.")
    return Check.passed(name, detail)


def check_destinations(config: Path) -> Check:
    try:
        return Check.passed("destinations", f"{', '.join(destination_names(config)) or 'None'}. Nothing was sent.")
    except RootwardError as error:
        return Check.failed("destinations", error, "`rootward serve` will not start until this is mended.")


def check_roots(settings: Settings) -> Iterator[Check]:
    if not settings.roots:
        return
    try:
        yield Check.passed("evidence roots", ", ".join(map(str, settings.evidence_roots())))
    except RootwardError as error:
        yield Check.failed("evidence roots", error, "Make it, or mend --evidence-root.")


async def check_git() -> Check:
    version = await run_command(["git", "--version"], Path(), {}, TIMEOUT_SECONDS)
    if version.error or version.exit_code:
        return Check("git", Status.WARNING, "It cannot be run, and faults in code need it.", "Install git.")
    return Check.passed("git", version.output.strip())


async def check_temporal(address: str) -> Check:
    name = "temporal"
    try:
        from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
        from temporalio.client import Client
        from temporalio.envconfig import ClientConfig
        from temporalio.service import RPCError
    except ImportError:
        return Check.failed(name, "Its client is not installed.", "pip install '.[temporal]'")
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            config = ClientConfig.load_client_connect_config(disable_file=True)
            config["target_host"] = address
            client = await Client.connect(**config)
            await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except RPCError as error:
        return Check.failed(name, f"{address}: {error}", "Check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.")
    except (RuntimeError, ValueError, TimeoutError):
        return Check.failed(name, f"No connection to {address}.", "Start Temporal, or mend --temporal.")
    return Check.passed(name, f"{address} has the namespace {client.namespace}.")


def check_traces(endpoint: str) -> Check:
    try:
        with tracing(endpoint, "rootward"):
            return Check.passed("traces", "The exporter is installed. Nothing was sent.")
    except RootwardError as error:
        return Check.failed("traces", error, "`rootward serve` will not start until this is mended.")
