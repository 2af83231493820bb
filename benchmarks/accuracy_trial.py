"""One incident through the evidence tools and the built-in analyst, in one process and with no services."""

import json
from dataclasses import dataclass
from typing import Any

from evidence_svc.store.telemetry import Telemetry
from evidence_svc.tools.catalogue import tools_for
from evidence_svc.tools.overview import overview
from evidence_svc.tools.tool import Answer
from rootward.datablocks import render
from rootward.facts import serialized
from rootward.gateway.v1.gateway_pb2 import Message
from rootward_analyst import answer

Json = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    suspects: list[str]
    accepted: bool
    cause: str


def investigate(telemetry: Telemetry, recalled: str = "") -> Outcome:
    """Give each hypothesis full turns until it ends, then ask for the diagnosis. Memory blames `recalled`."""
    tools = {tool.name: tool for tool in tools_for(telemetry)}
    shown = [render("tools", {"tools": list(tools)})]
    facts: dict[str, str] = {}

    def keep(query: Json, result: str | Answer) -> str:
        name = f"E{len(shown)}"
        shown.append(render("evidence", {"id": name, **query}, ""))
        if isinstance(result, Answer) and result.facts:
            facts[name] = serialized([result.facts], str)
        return name

    def ask(role: str, *blocks: str, **task: object) -> Json:
        text = "\n".join([*shown, *blocks, render("task", {"role": role, "protocol": 0, "credit": 12, **task})])
        reply: Json = json.loads(answer([Message(role="user", content=text)], facts))
        return reply

    keep({"tool": "overview"}, overview(telemetry))
    briefs = [{"id": f"H{n}", **claim} for n, claim in enumerate(ask("framing")["hypotheses"], start=1)]
    if recalled:
        briefs.append({"id": f"H{len(briefs) + 1}", "statement": f"It is `{recalled}` again.", "component": recalled})
    for brief in briefs:
        rivals = [rival | {"status": rival.get("disposition", "active")} for rival in briefs if rival is not brief]
        unread: list[str] = []
        while "disposition" not in brief:
            blocks = render("hypothesis", brief), render("rivals", {"rivals": rivals})
            brief.update(ask("full_turn", *blocks, hypothesis_id=brief["id"], unread=unread, kinds=["query"]))
            unread = []
            for query in brief["next"].get("queries", []):
                tool = tools[query["tool"]]
                unread.append(keep(query, tool.run(telemetry, tool.arguments(**query["arguments"]))))
            if not unread:
                brief["disposition"] = "rejected" if brief["next"]["kind"] == "reject" else "finished"
    diagnosis = ask("diagnosis", *(render("hypothesis", brief) for brief in briefs))
    suspects = [suspect["component"] for suspect in diagnosis["suspects"]]
    return Outcome(suspects, diagnosis["verdict"] == "supported", diagnosis["root_cause"])
