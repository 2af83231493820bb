"""Which components to suspect, what to ask about each, and when the evidence decides."""

from rootward_analyst.inquiry import Claim, Dismissal, Json, Judgement, having, references
from rootward_analyst.prompt import OVERVIEW, Evidence, Finding, Hypothesis, Prompt, Query
from rootward_analyst.telemetry import deploys, observations
from rootward_analyst.telemetry.faults import FAULTS, UNKNOWN, Fault
from rootward_analyst.telemetry.results import Suspect, calls_in, suspects_in

CONVINCING = 0.55  # the least score that can carry a diagnosis: that of one strong sign
MISTIMED = 1.5  # what a failed countercheck divides a score by, for the order of the suspects
NOTABLE = 0.25  # the least score that earns a third or later rival its calls
MARGIN = 2.0  # how many times another's score outweighs one


class TelemetryInquiry:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.ranking = suspects_in(prompt.overview)
        shown = [evidence.body for evidence in prompt.evidence.values() if evidence.tool == "component"]
        looked_up = [suspect for body in shown for suspect in suspects_in(body)]
        self._known = {suspect.component.casefold(): suspect for suspect in self.ranking + looked_up}

    def claims(self) -> list[Claim]:
        if not self.ranking:
            return [Claim("The cause, if there is a fault at all, lies outside the recorded telemetry.", None)]
        rivals = self.ranking[:2] + [suspect for suspect in self.ranking[2:4] if suspect.score >= NOTABLE]
        claims = [self._claim(suspect.component) for suspect in rivals]
        if len(claims) == 1:  # a lone suspect still has to be told from its neighbours
            lone = rivals[0].component
            calls = calls_in(self.prompt.overview)
            neighbours = [callee for caller, callee in calls if caller == lone]
            neighbours += [caller for caller, callee in calls if callee == lone]
            claims += map(self._claim, neighbours[:1])
        return claims

    def plan(self, hypothesis: Hypothesis) -> list[Query]:
        component = self._component(hypothesis)
        if not component:
            return []
        tools, diffs = ["component"], []
        suspect = self._suspect(component)
        if suspect and suspect.own_signs and not self._outweighing(suspect):
            detail = self._fault(component).tool
            tools += [detail if detail != "steps" or "steps" in self.prompt.tools else "log_patterns", "timeline"]
            diffs = deploys.diffs_to_read(self.prompt, component)
        return [*(Query(tool=tool, arguments={"component": component}) for tool in tools), *diffs]

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        component = self._component(hypothesis)
        if evidence.id == OVERVIEW:
            return observations.first_impression(self._suspect(component), evidence)
        if evidence.tool == "git_diff" and (suspect := self._suspect(component)):
            return [deploys.weigh_diff(suspect, evidence)]
        return observations.observe(component, evidence) if evidence.arguments.get("component") == component else []

    def judge(self, hypothesis: Hypothesis, findings: list[Finding]) -> Judgement:
        component = self._component(hypothesis)
        suspect, name = self._suspect(component), f"`{component}`"
        looked_at = self.prompt.citing(findings, "component")
        if not component:
            question = "Which component does this concern, and is there telemetry of it for the incident window?"
            return Judgement("weak", "It names no component, so the built-in rules cannot test it.", question)
        if not looked_at:
            question = f"Does {name} show a sign of its own that began with the incident?"
            failed = [one.error for one in self.prompt.failures if one.arguments.get("component") == component]
            promising = suspect and suspect.own_signs and not self._outweighing(suspect)
            assessment = f"{name} could not be examined: {failed[0]}" if failed else f"{name} is yet to be examined."
            return Judgement("plausible" if promising else "weak", assessment, question)
        if against := having(looked_at, "contradicts") or having(
            self.prompt.citing(findings, "timeline"), "contradicts"
        ):
            source = suspect.source if suspect else ""
            return Judgement(
                "weakened",
                against[0].text,
                f"What else changed at the start of the incident, in or around {name}?",
                refuted=True,
                points_to=self._lead(source, references(against)),
                withdrawn=f"A closer look refutes it. {against[0].text}",
            )
        return self._weigh(suspect or Suspect(component, 0.0, []), findings)

    def _weigh(self, suspect: Suspect, findings: list[Finding]) -> Judgement:
        """Judge a component that has a sign of its own, which no check has refuted."""
        name = f"`{suspect.component}`"
        if stronger := self._outweighing(suspect):
            assessment = (
                f"What {name} shows is too slight to be the cause: it scores {suspect.score:.2f},"
                f" against {stronger.score:.2f} for `{stronger.component}`."
            )
            question = f"Does {name} recover once `{stronger.component}` is mended?"
            return Judgement("weak", assessment, question, True, points_to=self._lead(stronger.component, [OVERVIEW]))
        question = f"What was deployed, configured or restarted at {name} just before the incident?"
        if suspect.score < CONVINCING:
            assessment = f"{name} changed, but no more than components sometimes do with no fault."
            return Judgement("plausible", assessment, question, uncertainties=["The signs may be noise."])
        if suspect.doubt:
            assessment = f"{name} has signs of its own, but {suspect.doubt}."
            question = f"Does the trace of a slow or failed request show the trouble beginning in {name}?"
            return Judgement("plausible", assessment, question, uncertainties=[assessment])
        if not having(self.prompt.citing(findings, "timeline"), "supports"):
            assessment = f"{name} has signs of its own, but nothing shows that they began with the incident."
            return Judgement("plausible", assessment, f"When did the signs of {name} begin?")
        if ahead := [other for other in self.ranking if other.score >= MARGIN * suspect.score]:
            assessment = f"{name} holds up, but the far larger change in `{ahead[0].component}` remains unexplained."
            return Judgement("plausible", assessment, f"Did the incident begin earlier, in `{ahead[0].component}`?")
        assessment = (
            f"{name} {self._fault(suspect.component).claim}: {suspect.own_signs[0].text}."
            f"{_what_it_logs(suspect)} That began with the incident, and no callee or host accounts for it."
        )
        close = [other for other in self._in_the_running(suspect) if MARGIN * other.score > suspect.score]
        if not close:
            return Judgement("strongly_supported", assessment, question, decisive=True)
        other = f"`{close[0].component}`"
        return Judgement(
            "supported",
            f"{assessment} But {other} has signs of a like strength.",
            f"Which changed first, {name} or {other}? Compare their `timeline` results, and a failing request's trace.",
            points_to=self._lead(close[0].component, [OVERVIEW]),
            uncertainties=[f"{other} may be the cause instead, or a second fault."],
        )

    def dismissal(self, rival: Hypothesis, leader: Hypothesis) -> Dismissal | None:
        suspect, best = self._suspect(self._component(rival)), self._suspect(self._component(leader))
        if not (suspect and best):
            return None
        if suspect.source == best.component:
            return Dismissal("consequence", f"What it shows follows from the fault in `{best.component}`.")
        if best.score >= MARGIN * suspect.score:
            return Dismissal("ruled_out", f"What it shows is far weaker than the evidence for {leader.id}.")
        return None

    def countercheck(self, hypothesis: Hypothesis) -> list[Finding]:
        return having(self.prompt.citing(hypothesis.findings, "timeline"), "supports")

    def suspects(self) -> dict[str, str]:
        """Keep the overview's order, except that a failed countercheck counts against a suspect."""
        mistimed = {
            hypothesis.component: against[0].text
            for hypothesis in self.prompt.hypotheses
            if (against := having(self.prompt.citing(hypothesis.findings, "timeline"), "contradicts"))
        }
        ranking = sorted(self.ranking, key=lambda one: -one.score / (MISTIMED if one.component in mistimed else 1))
        reasons = {one.component: mistimed.get(one.component) or str(one.signs[0]) for one in ranking if one.signs}
        for caller, callee in calls_in(self.prompt.overview):
            if ranking and caller == ranking[0].component and ranking[0].doubt:
                reasons.setdefault(callee, f"It shows no sign, but `{caller}` calls it and may only pass its fault on.")
        return reasons

    def change(self, hypothesis: Hypothesis) -> Json:
        component = self._component(hypothesis)
        suspect, fault = self._suspect(component), self._fault(component)
        own = suspect.own_signs if suspect else []
        # What the component itself says of its error is worth quoting, even beside stronger signs.
        signs = [sign.text for rank, sign in enumerate(own) if rank < 2 or sign.kind == "error log"]
        signs = signs or [hypothesis.statement]
        diffs = self.prompt.citing(hypothesis.findings, "git_diff")
        commits = "".join(f" {one.text}" for one in having(diffs, "supports") or diffs)
        return {
            "title": f"{fault.title} {component}",
            "description": f"`{component}` {fault.claim}. {fault.remedy}{commits} What changed: {'; '.join(signs)}.",
            "verification": f'Under the same traffic, "{self.prompt.title}" no longer holds,'
            f" and this change has reversed: {signs[0]}.",
        }

    def _component(self, hypothesis: Hypothesis) -> str:
        """A hypothesis that a person wrote may name its component only in its statement."""
        mentioned = [suspect.component for suspect in self.ranking if suspect.component in hypothesis.statement]
        return hypothesis.component or max(mentioned, key=len, default="")

    def _suspect(self, component: str) -> Suspect | None:
        return self._known.get(component.casefold())

    def _fault(self, component: str) -> Fault:
        suspect = self._suspect(component)
        return FAULTS.get(suspect.own_signs[0].kind, UNKNOWN) if suspect and suspect.own_signs else UNKNOWN

    def _claim(self, component: str) -> Claim:
        return Claim(f"`{component}` {self._fault(component).claim}.", component)

    def _lead(self, component: str, evidence_refs: list[str]) -> Claim | None:
        return Claim(self._claim(component).statement, component, evidence_refs) if component else None

    def _in_the_running(self, suspect: Suspect) -> list[Suspect]:
        """Return the other suspects, best first, less those whose hypothesis was rejected."""
        out = {rival.component for rival in self.prompt.rivals if rival.status == "rejected"} | {suspect.component}
        return [other for other in self.ranking if other.component not in out]

    def _outweighing(self, suspect: Suspect) -> Suspect | None:
        best = next(iter(self._in_the_running(suspect)), None)
        return best if best and best.score >= max(CONVINCING, MARGIN * suspect.score) else None


def _what_it_logs(suspect: Suspect) -> str:
    """A new error line often says in plain words what a metric only implies."""
    return next((f" Its log shows {sign.text}." for sign in suspect.own_signs[1:] if sign.kind == "error log"), "")
