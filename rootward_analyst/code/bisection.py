"""Which commits can still have brought a fault, given the revisions at which a test passed or failed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bisection:
    revisions: list[str]  # oldest first; the first is taken to be good and the last to fail
    passed: dict[str, bool]  # by revision tested

    @property
    def suspects(self) -> list[str]:
        """The commits after the last pass, up to the first failure. Results that contradict each other leave none."""
        tested = [(index, self.passed[name]) for index, name in enumerate(self.revisions) if name in self.passed]
        last_pass = max((index for index, passed in tested if passed), default=0)
        first_failure = min((index for index, passed in tested if not passed), default=len(self.revisions))
        return self.revisions[last_pass + 1 : first_failure + 1]

    @property
    def culprit(self) -> str:
        """The commit at which the test was seen to turn from passing to failing, if there is one."""
        suspects = self.suspects
        return suspects[0] if len(suspects) == 1 and not self.next_test(suspects) else ""

    def before(self, commit: str) -> str:
        return self.revisions[self.revisions.index(commit) - 1]

    def next_test(self, among: list[str]) -> str:
        """Return the revision that says most about these suspects, or nothing if both sides of the one are known."""
        if len(among) > 1:
            return among[(len(among) - 1) // 2]
        return next((name for name in (among[0], self.before(among[0])) if name not in self.passed), "")
