"""What the tests of a case have shown. A result leaves the prompt in time, so findings keep its outcome."""

import re
from collections.abc import Iterable

from rootward.facts.code import Run, RunFacts
from rootward.words import clipped
from rootward_analyst.code.bisection import Outcome
from rootward_analyst.code.failures import failure_headed, failure_in
from rootward_analyst.prompt import Evidence, Finding, Prompt, Query

QUOTED_CHARACTERS = 120
_SAID: dict[Outcome, str] = {"passed": "passed", "failed": "failed", "skipped": "failed in another way"}
_NOTED = re.compile(r'^The test (passed|failed|failed in another way) at ([0-9a-f]{12})\b(?: with "(.*)")?')
_STORED_VERDICT = re.compile(r"The test \w+ \(exit code (-?\d+)\)")


class Runs:
    def __init__(self, prompt: Prompt, findings: Iterable[Finding], reported: str, failing_revision: str) -> None:
        self.evidence = {revision_of(one): one for one in prompt.evidence.values() if one.tool == "test"}
        self._runs = {name: run for name, one in self.evidence.items() if (run := _run_in(one)).exit_code is not None}
        noted = [match for one in findings if (match := _NOTED.match(one.text))]
        self._failure = failure_in(reported, prompt.title)
        # If the report does not say how the test fails, the failing revision has to.
        self.reference = "" if self._failure else failing_revision
        if self.reference:
            quotes = (match[3] or "" for match in noted if match[2] == self.reference)
            shown = self._runs.get(self.reference)
            self._failure = failure_headed(self._quote(shown) if shown else next(quotes, ""))
        by_words = {words: outcome for outcome, words in _SAID.items()}
        self.outcomes = {match[2]: by_words[match[1]] for match in noted}
        self.outcomes |= {name: self._outcome(name, run) for name, run in self._runs.items()}

    def account(self, revision: str) -> str:
        """Say what the test did at a revision, in words that can be read back."""
        run, outcome = self._runs.get(revision), self.outcomes[revision]
        quote = self._quote(run) if run and outcome != "passed" else ""
        return f"The test {_SAID[outcome]} at {revision}" + (f' with "{quote}"' if quote else "")

    def _outcome(self, revision: str, run: Run) -> Outcome:
        if not run.exit_code:
            return "passed"
        # A responder who gives only an exit code vouches for the failure.
        is_same = revision == self.reference or not run.output.strip() or self._failure.shows_in(run.output)
        return "failed" if is_same else "skipped"

    def _quote(self, run: Run) -> str:
        headline = failure_in(run.output).headline
        return headline if len(headline) <= QUOTED_CHARACTERS else f"{clipped(headline, QUOTED_CHARACTERS)[:-1]}..."


def revision_of(query: Query) -> str:
    return str(query.arguments.get("revision", ""))[:12]


def _run_in(test: Evidence) -> Run:
    if "run" in test.facts:
        return RunFacts.model_validate(test.facts).run
    verdict, _, output = test.body.partition("\n")  # It was stored before results had facts.
    found = _STORED_VERDICT.match(verdict)
    return Run(exit_code=int(found[1]), output=output) if found else Run()
