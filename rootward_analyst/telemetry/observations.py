"""What each tool's result means for the hypothesis that a component is the cause, in sentences."""

from rootward_analyst.inquiry import finding
from rootward_analyst.prompt import Evidence, Finding
from rootward_analyst.telemetry.results import Suspect, courses_in, labelled, listed, suspects_in

_DETAILS = {
    "calls": ("Slower", "Spans show where the time goes", "No span of it or call to it is slower than before."),
    "steps": (
        "(?:Stopped|Errors that multiplied)",
        "Its requests take another path",
        "Its traced requests take their usual steps.",
    ),
    "log_patterns": (
        "(?:Appeared or multiplied|Stopped)",
        "Its logs changed",
        "No log pattern of it appeared or stopped.",
    ),
}


def first_impression(suspect: Suspect | None, evidence: Evidence) -> list[Finding]:
    if suspect is None or not suspect.own_signs:
        return []
    kind = suspect.own_signs[0].kind
    text = f"The overview gives `{suspect.component}` a score of {suspect.score:.2f}, led by its {kind} sign."
    return [finding("supports", text, evidence)]


def observe(component: str, evidence: Evidence) -> list[Finding]:
    if evidence.tool == "component":
        return _signs(evidence)
    if evidence.tool == "timeline":
        return _timing(component, evidence)
    if evidence.tool in _DETAILS:
        title, lead_in, otherwise = _DETAILS[evidence.tool]
        entries = listed(evidence.body, title)
        return [
            finding("supports", f"{lead_in}: {entries[0]}.", evidence)
            if entries
            else finding("neutral", otherwise, evidence)
        ]
    return []


def _signs(evidence: Evidence) -> list[Finding]:
    suspect = next(iter(suspects_in(evidence.body)), None)
    if suspect is None:
        return []
    name = f"`{suspect.component}`"
    if not suspect.signs:
        steady = labelled(evidence.body, "Metrics within their usual range")
        return [finding("contradicts", f"{name} shows no sign of a fault{': ' if steady else ''}{steady}.", evidence)]
    if suspect.source:
        sign = suspect.signs[0]
        return [
            finding(
                "contradicts",
                f"`{sign.source}` accounts for all that {name} shows ({sign.kind}: {sign.text}).",
                evidence,
            )
        ]
    found = [
        finding("supports", f"{name} has a {sign.grade} {sign.kind} sign of its own: {sign.text}.", evidence)
        for sign in suspect.own_signs[:2]
    ]
    if victims := labelled(evidence.body, "Accounts for signs in"):
        found.append(finding("supports", f"It accounts for the trouble in {victims}.", evidence))
    if callees := labelled(evidence.body, "Callees"):
        found.append(finding("neutral", f"None of its callees accounts for that: {callees}.", evidence))
    return found


def _timing(component: str, evidence: Evidence) -> list[Finding]:
    """The leading sign decides, unless it is only brief and another sign did last."""
    courses = courses_in(evidence.body)
    if not courses:
        return [finding("neutral", f"`{component}` has no sign whose timing could be checked.", evidence)]
    lasting = [course for course in courses if course.verdict == "began with the incident"]
    course = lasting[0] if lasting else courses[0]
    if lasting:
        text = f"The {course.kind} sign began with the incident and lasted, so it is neither drift nor a blip"
    elif course.verdict == "there before":
        text = f"The {course.kind} sign was there well before the incident"
    else:
        text = f"The {course.kind} sign was too brief to explain the incident"
    return [finding("supports" if lasting else "contradicts", f"{text} ({course.detail}).", evidence)]
