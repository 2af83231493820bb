"""Whether a change set a fault off. It must come first, and something other than timing must link the two."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evidence_svc.analysis.clock import Clock
from evidence_svc.analysis.constants import CLOCK_SKEW, PROMPTLY
from evidence_svc.analysis.observation import Kind, Observation
from rootward.terms import exact_terms, telling_words

_FIELD_NAME = re.compile(r"\w+(?==)")  # `user_id=` is in every line, whatever went wrong.


@dataclass(frozen=True)
class Trigger:
    change: Observation
    link: str  # why it is more than a coincidence
    is_exact: bool  # by a value or a version, not only by a word


def precedes(change: Observation, effect: Observation, time: Clock) -> bool:
    """A change made after the trouble began is more likely an attempt to mend it."""
    blur = min(time.slack, CLOCK_SKEW) + (0 if effect.kind is Kind.FAILURE else time.width)
    return change.onset is not None and effect.onset is not None and change.onset <= effect.onset + blur


def just_precedes(change: Observation, effect: Observation, time: Clock) -> bool:
    delay = (effect.onset or 0) - (change.onset or 0)
    return precedes(change, effect, time) and delay <= min(time.slack, PROMPTLY)


def trigger_of(effects: list[Observation], changes: Iterable[Observation], time: Clock) -> Trigger | None:
    """Return the change that is linked best, and among those the latest."""
    found = [trigger for change in changes if (trigger := _linked(change, effects, time))]
    return max(
        found,
        key=lambda one: (one.is_exact, one.change.size, not one.change.is_inferred, len(one.link), one.change.onset),
        default=None,
    )


def _linked(change: Observation, effects: list[Observation], time: Clock) -> Trigger | None:
    dated = [effect for effect in effects if effect.onset is not None]
    if not dated or not all(precedes(change, effect, time) for effect in dated):
        return None
    said = " ".join(f"{effect.quote} {effect.mechanism.name if effect.mechanism else ''}" for effect in dated)
    own_name = set(re.findall(r"[a-z]+", change.component.lower()))
    if exact := sorted(exact_terms(change.quote) & exact_terms(_FIELD_NAME.sub("", said))):
        return Trigger(change, f"the failures name {', '.join(exact[:3])}", True)
    if change.comparison and any(just_precedes(change, effect, time) for effect in dated):
        return Trigger(change, change.comparison, True)
    if words := sorted(telling_words(change.quote) & telling_words(said) - own_name):
        return Trigger(change, f"both name {', '.join(words[:3])}", False)
    return None
