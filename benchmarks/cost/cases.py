"""Records the cases that are compared. A package that is already there is not recorded again."""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.timestamp_pb2 import Timestamp
from prometheus_client import CollectorRegistry

from benchmarks.cost.script import Script
from benchmarks.cost.script_source import script_source
from benchmarks.cost.services import record, running_services
from evidence_svc import service as evidence
from rootward.common.v1.evidence_pb2 import Incident, Sources
from rootward.common.v1.policy_pb2 import Policy
from rootward_analyst import answer
from rootward_app.inputs.incident import read_case_folder

BASELINE, LEAN = "protocol-0", "protocol-2-steps-0"
POLICIES = {
    BASELINE: Policy(lean_protocol=0),
    "protocol-1-steps-4": Policy(lean_protocol=1, lean_checkpoint_steps=4),
    LEAN: Policy(lean_protocol=2, lean_checkpoint_steps=0),
    "protocol-2-steps-4": Policy(lean_protocol=2, lean_checkpoint_steps=4),
    "protocol-2-steps-4-unshared": Policy(lean_protocol=2, lean_checkpoint_steps=4, shared_prefix=False),
}
INCIDENT = Incident(
    title="Checkout is slow",
    description="The 95th percentile of checkout latency rose from 0.2 s to over 3 s.",
    start=Timestamp(seconds=1_800_000_000),
    end=Timestamp(seconds=1_800_000_600),
)


async def record_script(script: Script, variant: str, folder: Path) -> Path:
    path = folder / variant / f"{script.name}.rootward"
    if path.exists():
        return path
    policy = Policy(credit=script.queries, max_turns=2 * script.queries)
    policy.MergeFrom(POLICIES[variant])
    async with running_services(script, script_source()) as client:
        case = await client.create_case(INCIDENT, sources=Sources(folder=str(folder)), policy=policy)
        case = await record(client, case, path)
    findings = sum(len(hypothesis.brief.findings) for hypothesis in case.hypotheses)
    if (findings, case.evidence[-1].id) != (script.findings, f"E{script.queries + 1}") or not case.diagnosis.accepted:
        path.unlink()
        raise RuntimeError(f"{variant} did not follow the script: {script.name}.")
    return path


async def record_incidents(incidents: Sequence[Path], folder: Path) -> dict[str, dict[str, Path]]:
    """Return each variant's packages by incident. The built-in analyst answers, over the real evidence service."""
    paths = {name: {each.name: folder / name / f"{each.name}.rootward" for each in incidents} for name in POLICIES}
    with TemporaryDirectory() as data:
        async with running_services(answer, evidence.create(Path(data), incidents, CollectorRegistry())) as client:
            for incident in incidents:
                given = read_case_folder(incident)
                for name, policy in POLICIES.items():
                    if not (path := paths[name][incident.name]).exists():
                        print(f"Recording {incident.name}, {name}", file=sys.stderr)
                        case = await client.create_case(
                            given.incident, sources=given.sources, policy=policy, hypotheses=given.hypotheses
                        )
                        await record(client, case, path)
    return paths
