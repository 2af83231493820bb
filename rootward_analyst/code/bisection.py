"""Which commits can still have brought a fault, given what a test did at some revisions."""

from dataclasses import dataclass
from typing import Literal

# A revision that fails in another way is skipped: it neither shows the fault nor clears itself of it.
Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Bisection:
    revisions: list[str]  # oldest first; the first is taken to be good and the last to fail
    outcomes: dict[str, Outcome]  # by revision tested

    @property
    def suspects(self) -> list[str]:
        """The commits after the last pass, up to the first failure. Results that contradict each other leave none."""
        last_pass = max(self._places("passed"), default=0)
        first_failure = min(self._places("failed"), default=len(self.revisions))
        return self.revisions[last_pass + 1 : first_failure + 1]

    @property
    def culprit(self) -> str:
        """The commit at which the test was seen to turn from passing to the reported failure, if there is one."""
        match self.suspects:
            case [only] if (self.outcomes.get(self.before(only)), self.outcomes.get(only)) == ("passed", "failed"):
                return only
        return ""

    def before(self, commit: str) -> str:
        return self.revisions[self.revisions.index(commit) - 1]

    def next_test(self, among: list[str]) -> str:
        """Return the revision that says most about these suspects, or nothing if no test can say more."""
        ends = [among[-1], self.before(among[0])]
        # A breakage lasts for some commits, so the neighbours of a skipped revision come last.
        avoided = [*map(self.revisions.index, ends), *self._places("skipped")]
        inner = [name for name in among[:-1] if name not in self.outcomes]
        if inner:
            return max(inner, key=lambda name: min(abs(self.revisions.index(name) - place) for place in avoided))
        if all(self.outcomes.get(name) == "skipped" for name in among):
            return ""
        return next((name for name in ends if name not in self.outcomes), "")

    def _places(self, outcome: Outcome) -> list[int]:
        return [place for place, name in enumerate(self.revisions) if self.outcomes.get(name) == outcome]
