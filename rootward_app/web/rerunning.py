"""Runs a case again with other times, on the evidence that it already has."""

from rootward.client import Client
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.hypothesis_pb2 import ORIGIN_CALLER, Claim
from rootward.common.v1.policy_pb2 import Policy
from rootward.investigation.v1.case_pb2 import Case
from rootward_app.inputs.incident import set_window
from rootward_app.web.forms import Form


async def run_again(client: Client, case_id: str, form: Form) -> Case:
    case, incident, policy = await client.get_case(case_id), Incident(), Policy()
    incident.CopyFrom(case.incident)
    incident.ClearField("start")
    incident.ClearField("end")
    incident.timezone = form.text("timezone")
    set_window(incident, form.text("start"), form.text("end"))
    policy.CopyFrom(case.policy)
    if not case.usage.HasField("cost_usd"):
        policy.ClearField("max_cost_usd")  # Asking for a cap in money is refused if the model has no price.
    were_given = case.hypotheses and case.hypotheses[0].origin == ORIGIN_CALLER
    given = [one for one in case.hypotheses if were_given and one.origin == ORIGIN_CALLER]
    return await client.create_case(
        incident,
        sources=case.sources,
        policy=policy,
        hypotheses=[Claim(statement=one.statement, component=one.component) for one in given],
        request_id=form.text("request_id"),
    )
