"""An examination in sentences: the cause, and the change that it calls for."""

from rootward.facts.telemetry import Examination, Suspect
from rootward.words import clipped
from rootward_analyst.inquiry import CAUSE_LIMIT, Json

NOTHING_FOUND = "Nothing was found: no component failed, slowed or ran short of anything beyond its usual noise."
_UNKNOWN_REMEDY = "Trace one slow or failed request through it to see where it goes wrong."


def statement(suspect: Suspect) -> str:
    return f"`{suspect.component}` {suspect.claim or 'is where the trouble begins'}."


def cause(found: Examination, commit: str = "", limit: int = CAUSE_LIMIT) -> str:
    """Say where, what and the trigger. Whatever room is left goes to further evidence."""
    name = f"`{found.component}`"
    what = (
        f"{name} {found.claim}"
        if found.claim
        else f"{name} is where the trouble begins, though the evidence does not say what it is"
    )
    if found.trigger or commit:
        trigger = f" Trigger: {commit.rstrip('.') or found.trigger}."
    else:
        trigger = f" Just before, though only timing links it: {found.coinciding}." if found.coinciding else ""
    trigger = clipped(trigger, limit // 2)
    text = clipped(f"{what}: {found.evidence[0]}.", limit - len(trigger)) + trigger
    victims = ", ".join(f"`{victim}`" for victim in found.victims[:3])
    for sentence in [*(f" Also, {more}." for more in found.evidence[1:3]), f" It harms {victims}." * bool(victims)]:
        text += sentence if len(text + sentence) <= limit else ""
    return text


def unproven(found: Examination, reason: str, commit: str = "") -> str:
    if found.is_slight:
        opening = f"Nothing was found that stands out as a fault: {reason}. Best lead: "
        return opening + cause(found, commit, CAUSE_LIMIT - len(opening))
    ending = clipped(f" This is unproven: {reason}.", CAUSE_LIMIT // 4)
    return cause(found, commit, CAUSE_LIMIT - len(ending)) + ending


def change(found: Examination, commit: str, symptom: str) -> Json:
    trigger = commit or (found.trigger and f"{found.trigger}.")
    undo = f"Undo what set it off: {trigger} " if trigger else ""
    check = f" Check this too, which came just before: {found.coinciding}." if found.coinciding and not undo else ""
    target = f"{found.target}, and " if found.target else ""
    return {
        "title": f"{found.title or 'Find and fix the fault in'} {found.component}",
        "description": f"{undo}{found.remedy or _UNKNOWN_REMEDY}{check}",
        "verification": f'Under the same traffic, {target}"{symptom}" no longer holds.',
    }
