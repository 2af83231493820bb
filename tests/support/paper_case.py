"""A case that exists only as events, for the controller and the prompts. It needs no service."""

import json

from rootward import datablocks
from rootward.binding import text_hash
from rootward.common.v1 import answer_pb2 as answer
from rootward.common.v1.evidence_pb2 import Incident, Query, Tool
from rootward.common.v1.hypothesis_pb2 import Claim, Note
from rootward.common.v1.policy_pb2 import Policy
from rootward.common.v1.usage_pb2 import Spend
from rootward.journal.v1 import event_pb2 as events
from rootward.words import ROLE
from scheduler_svc.api.policy import filled_in
from scheduler_svc.controller import caps
from scheduler_svc.controller.apply import apply, begin
from scheduler_svc.controller.decide import decide
from scheduler_svc.controller.results import EvidenceBatch
from scheduler_svc.prompts.catalogue import read_tool
from scheduler_svc.prompts.rendering import render

SQL = Tool(name="sql", description="One SELECT.", arguments_schema='{"properties":{"query":{"type":"string"}}}')
ENDLESS = {"credit": 10_000, "max_turns": 10_000, "max_tokens": 10**12, "max_cost_usd": 10**6}


class PaperCase:
    def __init__(self, hypotheses=2, *, text="Latency rose.", guidance="", tools=(SQL,), **policy):
        """`text` is the incident's description, the overview, and the start of each statement."""
        claims = [Claim(id=f"H{n}", statement=text[:1000], component=f"part-{n}") for n in range(1, hypotheses + 1)]
        created = events.CaseCreated(
            case_id="c1",
            incident=Incident(title="Checkout is slow", description=text[:10_000]),
            policy=filled_in(Policy(**policy)),
            hypotheses=claims,
        )
        self.state = begin(events.Event(sequence=1, case_created=created))
        self.texts = {}
        overview = self._recorded(EvidenceBatch(self.state), text, "overview", source="files")
        self.book(overview_taken={"evidence": overview, "tools": [*tools, read_tool()], "guidance": guidance})

    def book(self, **event):
        self.state = apply(self.state, events.Event(sequence=self.state.sequence + 1, **event))

    def ask(self, role, hypothesis_id="H1", held_back=None):
        unread = self.state.hypothesis(hypothesis_id).unread if hypothesis_id else ()
        request = {"request_id": str(self.state.sequence), "attempt": 1, "shown_evidence": unread}
        self.book(model_asked=events.ModelAsked(turn=turn(role, hypothesis_id), held_back=held_back, **request))
        return self.state.pending

    def take_turn(self, role, hypothesis_id="H1", *, results=(), notes=(), brief=None, charged=None):
        self.ask(role, hypothesis_id)
        self.book(model_answered={"charged": charged or Spend(tokens=1000, cost_usd=0.001)})
        noted = [note if isinstance(note, Note) else Note(text=note, evidence_refs=["E1"]) for note in notes]
        step = answer.Step(notes=noted, brief=brief, cites_new_evidence=True)
        self.book(answer_accepted={"outcome": {"step": step}})
        if results:
            batch = EvidenceBatch(self.state)
            found = [
                self._recorded(batch, text, "sql", source="files", hypothesis_id=hypothesis_id) for text in results
            ]
            self.book(queries_run={"hypothesis_id": hypothesis_id, "outcomes": [{"evidence": e} for e in found]})

    def add_fact(self, text):
        self.book(fact_added=self._recorded(EvidenceBatch(self.state), text, "testimony", source="testimony"))

    def work(self, turns):
        """Do all that the controller and the prompts do for this many turns, each with one query and one note."""
        for _ in range(turns):
            chosen = decide(self.state).turn
            role = ROLE.word(chosen.role)
            self.prompt(role, chosen.hypothesis_id)
            self.prompt("diagnosis", "")
            caps.limit_for(self.state, events.ModelAsked())
            written = {"notes": ["It is slow. " * 9]} if role == "short_step" else {"brief": {"confidence": 4}}
            self.take_turn(role, chosen.hypothesis_id, results=[f"{self.state.sequence:8} rows " * 70], **written)

    def prompt(self, role, hypothesis_id="H1"):
        def read(evidence, offset, length):
            return self.texts[evidence.provenance.hash][offset : offset + length]

        state = self.state
        if role == "question":
            text = state.incident.description
            verdict = {"root_cause": text, "alternatives": [{"hypothesis_id": "H2", "reason": text}]}
            for event in ({"case_concluded": {"diagnosis": verdict}}, {"question_asked": {"text": text[:1000]}}):
                state = apply(state, events.Event(sequence=state.sequence + 1, **event))
        return render(state, turn(role, hypothesis_id), read)

    def text(self, role, hypothesis_id="H1"):
        return "\n".join(message.content for message in self.prompt(role, hypothesis_id))

    def blocks(self, role, hypothesis_id="H1"):
        return datablocks.parse(self.text(role, hypothesis_id))

    def _recorded(self, batch, text, tool, **origin):
        self.texts[text_hash(text)] = text
        query = Query(tool=tool, arguments=json.dumps({"query": text[:200]}))
        batch.answer_to(query)
        return batch.add(text, query, **origin)


def turn(role, hypothesis_id):
    return events.Turn(role=ROLE.value(role), hypothesis_id=hypothesis_id)
