"""Which commit since the last good revision brought a fault? Diffs give hints, and only tests decide."""

import re
from pathlib import PurePosixPath

from rootward_analyst.code.bisection import Bisection
from rootward_analyst.code.history import Commit, commits_in, diff_in, failure_in, revision_before
from rootward_analyst.inquiry import Claim, Dismissal, Json, Judgement, finding, having, references
from rootward_analyst.prompt import Evidence, Finding, Hypothesis, Prompt, Query

MOST_NAMED = 2  # each costs two test runs, while one hypothesis can halve all the rest
_RANGE = re.compile(r"one of the (?:other )?commits in ([0-9a-f]{12})\.\.([0-9a-f]{12})")
_OUTCOME = re.compile(r"^The test (passed|failed) at ([0-9a-f]{12})\b")
_PLACES = re.compile(r"^Commit ([0-9a-f]{12}) changes (.*?)(?:;|\.?$)")


class CommitInquiry:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.failure = failure_in(prompt.overview)
        self.commits = {commit.hash: commit for commit in commits_in(prompt.overview)}
        self._findings = [one for hypothesis in prompt.hypotheses for one in hypothesis.findings] + prompt.notes
        self._tests = {_revision(one): one for one in prompt.evidence.values() if one.tool == "test"}
        noted = filter(None, (_OUTCOME.match(one.text) for one in self._findings))
        outcomes = {match[2]: match[1] for match in noted}
        outcomes |= {revision: outcome for revision, test in self._tests.items() if (outcome := _outcome(test))}
        self.bisection = Bisection(
            list(filter(None, [revision_before(prompt.overview), *self.commits])),
            {revision: outcome == "passed" for revision, outcome in outcomes.items()},
        )

    def claims(self) -> list[Claim]:
        """Name the commits that touch a file of the failure, or else the newest. One hypothesis covers the others."""
        newest_first = list(reversed(self.commits.values()))
        room = min(MOST_NAMED, self.prompt.task.max_hypotheses - 1)
        named = ([commit for commit in newest_first if self._is_hinted(commit)] or newest_first[:1])[:room]
        others = [name for name in self.bisection.suspects if self.commits[name] not in named]
        if len(others) == 1:
            named.append(self.commits[others.pop()])
        claims = [self._claim(commit) for commit in named]
        return [*claims, self._range_claim(others, "other commits", [])] if others or not claims else claims

    def plan(self, hypothesis: Hypothesis) -> list[Query]:
        """Read the diff once one commit is left, and the results of the tests that rivals ordered nearby."""
        left = self._left(hypothesis)
        if not left:
            return []
        unread = [
            Query(tool="read", arguments={"id": self._tests[revision].id})
            for revision in (self.bisection.before(left[0]), *left)
            if revision in self._tests and revision not in self.bisection.passed
        ]
        return [Query(tool="git_diff", arguments={"revision": left[0]})] * (len(left) == 1) + unread

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        revision = _revision(evidence)
        if evidence.tool == "git_diff" and revision in self.commits:
            diff = diff_in(evidence.body)
            shared = diff.names_shared_with(self.failure)
            link = (
                f"the failure's output also names {', '.join(shared)}" if shared else "no name there is in the failure"
            )
            return [finding("neutral", f"Commit {revision} changes {diff.places}; {link}.", evidence)]
        if evidence.tool != "test" or not _outcome(evidence) or revision not in self.bisection.revisions:
            return []
        seen = f"The test {_outcome(evidence)} at {revision}"
        alone = Bisection(self.bisection.revisions, {revision: _outcome(evidence) == "passed"})
        if not set(alone.suspects).intersection(self._covered(hypothesis)):
            why = "so the fault came later" if _outcome(evidence) == "passed" else "so the fault was there already"
            return [finding("contradicts", f"{seen}, {why}.", evidence)]
        culprit = self.bisection.culprit
        if culprit not in self._covered(hypothesis) or revision not in (culprit, self.bisection.before(culprit)):
            return [finding("neutral", f"{seen}.", evidence)]
        other = culprit if revision != culprit else self.bisection.before(culprit)
        text = (
            f"{seen}, and {'passed' if self.bisection.passed[other] else 'failed'} at {other}, so {culprit} broke it."
        )
        cited = [evidence.id, *([self._tests[other].id] if other in self._tests else [])]
        return [Finding(direction="supports", text=text, evidence_refs=cited)]

    def judge(self, hypothesis: Hypothesis, findings: list[Finding]) -> Judgement:
        covered, left = self._covered(hypothesis), self._left(hypothesis)
        if not covered:
            assessment = "It names no commit whose predecessor is known, so the built-in rules cannot test it."
            return Judgement("weak", assessment, "Which commit is meant, and which revision was the last good one?")
        if not left:
            against = having(findings, "contradicts")
            assessment = against[0].text if against else "The test results place the fault in no commit of this range."
            return Judgement("weakened", assessment, "Does the listed test show this failure, every time?", True)
        turned = self.bisection.culprit in left and having(findings, "supports")
        if turned and (places := self._places(left[0], findings)):
            blamed = self._claim(self.commits[left[0]]).statement
            assessment = f"{blamed} The test passes just before it and fails with it. It changes {places}."
            return Judgement("strongly_supported", assessment, "Which of those lines is wrong?", decisive=True)
        return self._undecided(left, findings)

    def _undecided(self, left: list[str], findings: list[Finding]) -> Judgement:
        task, revision = self.prompt.task, self.bisection.next_test(left)
        question = f"Does the failure show at {revision or left[0]}?"
        hinted = len(left) > 1 or self._is_hinted(self.commits[left[0]])
        assessment = (
            f"Only tests can decide. Still in question: {left[0] if len(left) == 1 else f'{len(left)} commits'}."
        )
        # A run that broke, or gave no verdict, would do so again.
        broken = any(one.tool == "test" for one in self.prompt.failures) or revision in self._tests
        test = None
        if task.tests and revision and not broken:
            name = next((one for one in task.tests if one in self.failure or one in self.prompt.title), task.tests[0])
            test = {"name": name, "instructions": question, "revision": revision}
        # A search that has run out of credit hands what is left to a hypothesis of its own.
        spent = task.closing or (test and task.role != "short_step" and "test" not in task.kinds)
        successor = (
            self._range_claim(left, "commits", references(findings)) if spent and findings and not broken else None
        )
        return Judgement("plausible" if hinted else "weak", assessment, question, test=test, points_to=successor)

    def dismissal(self, rival: Hypothesis, leader: Hypothesis) -> Dismissal | None:
        """One commit turns the test from passing to failing, which leaves nothing for another commit to explain."""
        covered, culprit = self._covered(rival), self.bisection.culprit
        if not covered or culprit not in self._covered(leader):
            return None
        if culprit in covered:
            return Dismissal("consequence", f"It covers the same commit, {culprit}.")
        return Dismissal("ruled_out", f"The test turns from passing to failing at {culprit}.")

    def countercheck(self, hypothesis: Hypothesis) -> list[Finding]:
        return having(hypothesis.findings, "supports")[:1]

    def suspects(self) -> dict[str, str]:
        if culprit := self.bisection.culprit:
            reason = f"Commit {culprit} changes it, and turns the test from passing to failing."
            commit = self.commits[culprit]
            return dict.fromkeys([self._file(commit), *commit.paths], reason)
        standing = [self.commits[name] for name in reversed(self.bisection.suspects or list(self.commits))]
        reasons: dict[str, str] = {}
        for commit in sorted(standing, key=self._is_hinted, reverse=True):
            reasons.setdefault(
                self._file(commit), f"Commit {commit.hash} changes it. No test shows that to be the cause."
            )
        return reasons

    def change(self, hypothesis: Hypothesis) -> Json:
        commit = self.commits[self.bisection.culprit]
        return {
            "title": f"Fix or revert commit {commit.hash}",
            "description": f"The test passes before {commit.hash} ({commit.subject}) and fails with it. Correct its"
            f" change to {self._places(commit.hash, hypothesis.findings)} (lines as of that commit), or revert it.",
            "verification": "The same test passes on the failing revision once the change is made.",
        }

    def _claim(self, commit: Commit) -> Claim:
        return Claim(f"Commit {commit.hash} ({commit.subject[:80]}) brought the fault.", self._file(commit))

    def _range_claim(self, among: list[str], which: str, evidence_refs: list[str]) -> Claim:
        if not among:
            return Claim("A commit older than those listed brought the fault.", None)
        span = f"{self.bisection.before(among[0])}..{among[-1]}"
        return Claim(f"The fault came with one of the {which} in {span}.", None, evidence_refs)

    def _covered(self, hypothesis: Hypothesis) -> list[str]:
        """Return the commits that a hypothesis blames. A range leaves out those that have a hypothesis of their own."""
        revisions = self.bisection.revisions
        span = _RANGE.search(hypothesis.statement)
        if not (span and set(span.groups()) <= set(revisions)):
            return [name for name in revisions[1:] if name[:7] in hypothesis.statement][:1]
        statements = [one.statement for one in (*self.prompt.rivals, *self.prompt.hypotheses)]
        taken = " ".join(text for text in statements if not _RANGE.search(text))
        between = revisions[revisions.index(span[1]) + 1 : revisions.index(span[2]) + 1]
        return [name for name in between if name[:7] not in taken]

    def _left(self, hypothesis: Hypothesis) -> list[str]:
        covered = self._covered(hypothesis)
        return [name for name in self.bisection.suspects if name in covered]

    def _places(self, commit: str, findings: list[Finding]) -> str:
        matches = (_PLACES.match(one.text) for one in findings)
        return next((match[2] for match in matches if match and match[1] == commit), "")

    def _file(self, commit: Commit) -> str:
        return max(commit.paths, key=self._is_named, default=commit.hash)

    def _is_hinted(self, commit: Commit) -> bool:
        return any(map(self._is_named, commit.paths))

    def _is_named(self, path: str) -> bool:
        return PurePosixPath(path).stem in self.failure


def _revision(query: Query) -> str:
    return str(query.arguments.get("revision", ""))[:12]


def _outcome(test: Evidence) -> str:
    found = re.search(r"\b(passed|failed)\b", test.body.partition("\n")[0])
    return found[1] if found else ""
