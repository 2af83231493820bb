"""Which components to suspect, what to ask about each, and when the evidence decides."""

from rootward.facts.telemetry import ComponentFacts, Examination, RankingFacts, Suspect
from rootward.words import OVERVIEW
from rootward_analyst.inquiry import SUPPORTED, Claim, Dismissal, Json, Judgement, finding, having, references
from rootward_analyst.prompt import Evidence, Finding, Hypothesis, Prompt, Query
from rootward_analyst.telemetry import commits, statements, wording

MARGIN = 2.0  # how many times another's score outweighs one
MOST_RIVALS = 3
_WHAT_ELSE = "What else changed as the incident began?"


class TelemetryInquiry:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        shown = [evidence.facts for evidence in prompt.evidence.values()]
        rankings = [
            RankingFacts.model_validate(facts) for facts in shown if "suspects" in facts or "components" in facts
        ]
        self.ranking = rankings[0] if rankings else RankingFacts()
        self._is_ranked = bool(rankings)
        examined = [ComponentFacts.model_validate(facts).examination for facts in shown if "examination" in facts]
        self._examined = {found.component: found for found in examined}

    def claims(self) -> list[Claim]:
        """The leader always has a rival, if only its first victim. Others must come near it."""
        suspects = self.ranking.suspects
        if not suspects:
            return [Claim("The cause, if there is a fault at all, lies outside what the overview shows.", None)]
        near = [one for one in suspects[2:MOST_RIVALS] if MARGIN * one.score > suspects[0].score]
        return [Claim(wording.statement(suspect), suspect.component) for suspect in suspects[:2] + near]

    def plan(self, hypothesis: Hypothesis) -> list[Query]:
        # An overview that was stored before there were facts holds no ranking; `contents` gives it.
        ranking = [] if self._is_ranked else [Query(tool="contents")]
        if not (component := self._component(hypothesis)):
            return ranking
        suspect = self._suspect(component)
        is_contender = suspect is not None and not suspect.source and not self._outweighing(suspect)
        diffs = commits.diffs_to_read(self.prompt, component) if is_contender else []
        return [Query(tool="component", arguments={"component": component}), *ranking, *diffs]

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        found = self._examination(hypothesis)
        if found and evidence.tool == "git_diff":
            return [commits.weigh_diff(self.prompt, found, evidence)]
        if not found or evidence.facts.get("examination", {}).get("component") != found.component:
            return []
        name = f"`{found.component}`"
        if found.source:
            return [
                finding("contradicts", f"`{found.source}` accounts for what {name} shows: {found.summary}.", evidence)
            ]
        if not found.evidence:
            return [finding("contradicts", f"{name} shows no fault, and nothing points at it.", evidence)]
        findings = [finding("supports", f"{name}: {text}.", evidence) for text in found.evidence[:2]]
        findings += [finding("supports", f"Trigger: {found.trigger}.", evidence)] if found.trigger else []
        findings += [
            finding("supports" if one.passed else "contradicts", f"{one.text}.", evidence) for one in found.checks
        ]
        if topics := statements.topics_not_seen(hypothesis.statement, found):
            findings.append(
                finding("contradicts", f"Nothing seen in {name} speaks of {' or '.join(topics)}.", evidence)
            )
        return findings

    def judge(self, hypothesis: Hypothesis, findings: list[Finding]) -> Judgement:
        component, found = self._component(hypothesis), self._examination(hypothesis)
        leader = self._lead(next(iter(self._in_the_running()), None), findings)
        if not component:
            untested = "It names no component that the evidence knows, so the built-in rules cannot test it."
            assessment = untested if self.ranking.suspects or not self._is_ranked else wording.NOTHING_FOUND
            question = (
                "Is there telemetry of the failing requests that this case lacks? "
                "Run a new case with it, or with a corrected window."
            )
            return Judgement("weak", assessment, question, points_to=leader)
        if found is None:
            return self._unexamined(hypothesis, component, leader)
        if found.source or not found.evidence:
            reason = next(iter(having(findings, "contradicts")), None)
            assessment = reason.text if reason else f"`{component}` shows no fault of its own."
            source = self._lead(self._suspect(found.source), findings)
            return Judgement("weakened", assessment, _WHAT_ELSE, refuted=True, points_to=source or leader)
        return self._weigh(found, findings)

    def _unexamined(self, hypothesis: Hypothesis, component: str, leader: Claim | None) -> Judgement:
        name, suspect = f"`{component}`", self._suspect(component)
        question = f"Does {name} show a fault of its own that passes its counterchecks?"
        if failed := [one.error for one in self.prompt.failures if one.arguments.get("component") == component]:
            return Judgement("weak", f"{name} could not be examined: {failed[0]}", question, points_to=leader)
        if hypothesis.assessment and self.prompt.citing(
            hypothesis.findings, "component"
        ):  # Its result has left the prompt.
            return Judgement(hypothesis.confidence, hypothesis.assessment, hypothesis.next_question or question)
        promising = suspect and not suspect.source and not self._outweighing(suspect)
        return Judgement("plausible" if promising else "weak", f"{name} is yet to be examined.", question)

    def _weigh(self, found: Examination, findings: list[Finding]) -> Judgement:
        """Judge a component that has a fault of its own to show."""
        name, commit = f"`{found.component}`", self._guilty_commit(findings)
        failed = [check for check in found.checks if not check.passed]
        rival = next((one for one in self._in_the_running() if one.component != found.component), None)
        if mistimed := [check for check in failed if check.name == "timing"]:
            assessment = f"{name} is not the cause. {mistimed[0].text}: {found.summary}."
            return Judgement("weakened", assessment, _WHAT_ELSE, refuted=True, points_to=self._lead(rival, findings))
        if stronger := self._outweighing(found):
            assessment = (
                f"{name} accounts for little of the harm, far less than `{stronger.component}`: {found.summary}."
            )
            return Judgement("weak", assessment, _WHAT_ELSE, refuted=True, points_to=self._lead(stronger, findings))
        reasons = [*found.doubts, *(check.text[0].lower() + check.text[1:] for check in failed)]
        if not found.checks:
            reasons.append("the evidence allows no check that a mere victim would fail")
        if reasons:
            assessment = wording.unproven(found, reasons[0], commit)
            step = found.remedy or f"Trace one slow or failed request through {name}, and read what it logged then."
            if failed and rival:
                step = (
                    f"Relieve or restart {name} alone. If `{rival.component}` stays in trouble, these are two faults."
                )
            return Judgement(
                "plausible",
                assessment,
                step,
                points_to=self._lead(rival, findings) if failed else None,
                uncertainties=reasons,
            )
        assessment, question = wording.cause(found, commit), f"Does the harm end once {name} is mended?"
        if rival is None or found.score >= MARGIN * rival.score:
            return Judgement("strongly_supported", assessment, question, decisive=True)
        uncertainty = f"`{rival.component}` may be a second fault: {rival.summary}."
        return Judgement(
            "supported", assessment, question, points_to=self._lead(rival, findings), uncertainties=[uncertainty]
        )

    def dismissal(self, rival: Hypothesis, leader: Hypothesis) -> Dismissal | None:
        best, component = self._suspect(self._component(leader)), self._component(rival)
        if best is None:
            return None
        suspect = self._suspect(component)
        if suspect is None:
            reason = "Nothing that the rules can test speaks for it"
            return Dismissal("ruled_out", f"{reason}, and `{best.component}` accounts for the harm without it.")
        if suspect.component == best.component:
            return Dismissal(
                "consequence", f"It names the same component as {leader.id}, which says what is wrong there."
            )
        if suspect.source == best.component:
            return Dismissal(
                "consequence", f"What `{suspect.component}` shows follows from the fault in `{best.component}`."
            )
        if best.score >= MARGIN * suspect.score:
            return Dismissal(
                "ruled_out", f"`{suspect.component}` accounts for far less of the harm than `{best.component}`."
            )
        return None

    def countercheck(self, hypothesis: Hypothesis) -> list[Finding]:
        found = self._examination(hypothesis)
        passed = tuple(check.text[:100] for check in found.checks if check.passed) if found else ()
        return [one for one in having(hypothesis.findings, "supports") if one.text.startswith(passed)]

    def suspects(self) -> dict[str, str]:
        """A closer look can overturn the overview: one that its own examination refuted goes behind the others."""
        standing = {one.component for one in self._in_the_running()}
        confirmed = {one.component for one in self.prompt.hypotheses if one.confidence in SUPPORTED}
        known = {one.component: one for one in [*self.ranking.suspects, *self._examined.values()] if one.summary}
        ranked = sorted(
            known.values(), key=lambda one: (one.component not in confirmed, one.component not in standing, -one.score)
        )
        return {
            one.component: f"Follows from `{one.source}`: {one.summary}."
            if one.source
            else f"{wording.statement(one)[:-1]}: {one.summary}."
            for one in ranked
        }

    def change(self, hypothesis: Hypothesis) -> Json:
        found = self._examination(hypothesis) or Examination(component=self._component(hypothesis))
        return wording.change(found, self._guilty_commit(hypothesis.findings), self.prompt.title)

    def _guilty_commit(self, findings: list[Finding]) -> str:
        return next((one.text for one in having(self.prompt.citing(findings, "git_diff"), "supports")), "")

    def _component(self, hypothesis: Hypothesis) -> str:
        """A hypothesis that a person wrote may name its component only in its statement, or by another spelling."""
        given, spellings = hypothesis.component, self.ranking.components
        return (
            spellings.get(given.lower(), given) if given else statements.component_in(hypothesis.statement, spellings)
        )

    def _examination(self, hypothesis: Hypothesis) -> Examination | None:
        component = self._component(hypothesis)
        for evidence in self.prompt.evidence.values():
            if "examination" in evidence.facts and evidence.arguments.get("component") == component:
                component = evidence.facts["examination"]["component"]
        return self._examined.get(component)

    def _suspect(self, component: str) -> Suspect | None:
        return self._examined.get(component) or next(
            (one for one in self.ranking.suspects if one.component == component), None
        )

    def _lead(self, suspect: Suspect | None, findings: list[Finding]) -> Claim | None:
        cited = references(findings) or [OVERVIEW]
        return Claim(wording.statement(suspect), suspect.component, cited) if suspect else None

    def _in_the_running(self) -> list[Suspect]:
        """Return the suspects, best first, less those that follow from another, or that an examination refuted."""
        out = {one.component for one in self.prompt.rivals if one.status == "rejected"}
        out |= {one.component for one in self.prompt.hypotheses if one.disposition == "rejected"}
        out |= {
            name
            for name, found in self._examined.items()
            if any(one.name == "timing" and not one.passed for one in found.checks)
        }
        return [one for one in self.ranking.suspects if one.component not in out and not one.source]

    def _outweighing(self, suspect: Suspect) -> Suspect | None:
        best = next(iter(self._in_the_running()), None)
        return best if best and best.component != suspect.component and best.score >= MARGIN * suspect.score else None
