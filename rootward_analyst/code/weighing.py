"""Which commit since the last good revision brought a fault? Diffs give hints, and only tests decide."""

import re

from rootward.facts.code import Commit, is_documentation
from rootward.words import OVERVIEW
from rootward_analyst.code import diffs
from rootward_analyst.code.bisection import Bisection
from rootward_analyst.code.history import history_of
from rootward_analyst.code.runs import Runs, revision_of
from rootward_analyst.inquiry import Claim, Dismissal, Json, Judgement, finding, having, references
from rootward_analyst.prompt import Evidence, Finding, Hypothesis, Prompt, Query

MOST_NAMED = 2  # each costs two test runs, while one hypothesis can halve all the rest
# The analyst's own statements and findings are its memory from one turn to the next.
_RANGE = re.compile(r"one of the (?:other )?commits in ([0-9a-f]{12})\.\.([0-9a-f]{12})")
_CHANGES = re.compile(
    r"^Commit ([0-9a-f]{12}) changes (.*?)(?:; (?:the failure's output also names|no name there).*|\.)?$"
)
_NO_CODE = "no code"


class CommitInquiry:
    def __init__(self, prompt: Prompt) -> None:
        history = history_of(prompt)
        self.prompt = prompt
        self.failure = history.failure
        self.commits = {commit.hash: commit for commit in history.commits}
        self._findings = [one for hypothesis in prompt.hypotheses for one in hypothesis.findings] + prompt.notes
        self._runs = Runs(prompt, self._findings, self.failure, next(reversed(self.commits), ""))
        self.bisection = Bisection(list(filter(None, [history.good_revision, *self.commits])), self._runs.outcomes)

    @property
    def test_name(self) -> str:
        tests = self.prompt.task.tests
        return next((one for one in tests if one in self.failure or one in self.prompt.title), tests[0])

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
            Query(tool="read", arguments={"id": self._runs.evidence[revision].id})
            for revision in dict.fromkeys((self._runs.reference, self.bisection.before(left[0]), *left))
            if revision and revision in self._runs.evidence and revision not in self.bisection.outcomes
        ]
        # A case from before there were facts may hold this diff without any, and a repeated query keeps its result.
        afresh = {} if self.prompt.evidence[OVERVIEW].facts else {"path": "."}
        return [Query(tool="git_diff", arguments={"revision": left[0], **afresh})] * (len(left) == 1) + unread

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        revision = revision_of(evidence)
        if (diff := diffs.diff_in(evidence)) and revision in self.commits:
            hunks = diffs.hunks_that_matter(diff, self.failure)
            changes = diffs.places(hunks, diff.other_paths) or _NO_CODE
            quote = f", where {line}" if hunks and (line := diffs.quoted(hunks[0])) else ""
            return [finding("neutral", f"Commit {revision} changes {changes}{quote}.", evidence)]
        outcome = self.bisection.outcomes.get(revision)
        if evidence.tool != "test" or not outcome or revision not in self.bisection.revisions:
            return []
        seen = self._runs.account(revision)
        if outcome == "skipped":
            return [finding("neutral", f"{seen}, so that revision is skipped.", evidence)]
        alone = Bisection(self.bisection.revisions, {revision: outcome})
        if not set(alone.suspects).intersection(self._covered(hypothesis)):
            why = "so the fault came later" if outcome == "passed" else "so the fault was there already"
            return [finding("contradicts", f"{seen}, {why}.", evidence)]
        culprit = self.bisection.culprit
        if culprit not in self._covered(hypothesis) or revision not in (culprit, self.bisection.before(culprit)):
            return [finding("neutral", f"{seen}.", evidence)]
        other = culprit if revision != culprit else self.bisection.before(culprit)
        text = f"{seen}, and {self.bisection.outcomes[other]} at {other}, so {culprit} broke it."
        cited = [evidence.id, *([self._runs.evidence[other].id] if other in self._runs.evidence else [])]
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
        changes = self._changes(left[0], findings)
        if turned and changes == _NO_CODE:
            assessment = (
                f"The test turns to failing at {left[0]}, but that commit changes no code. The test may be flaky."
            )
            return Judgement(
                "plausible", assessment, f"Does the test fail at {left[0]} every time, and never before it?"
            )
        if turned and changes:
            blamed = self._claim(self.commits[left[0]]).statement
            assessment = (
                f"{blamed} It changes {changes}. The test passes just before it, and with it fails as reported."
            )
            return Judgement("strongly_supported", assessment, "Which of those lines is wrong?", decisive=True)
        return self._undecided(left, findings)

    def _undecided(self, left: list[str], findings: list[Finding]) -> Judgement:
        task, revision = self.prompt.task, self.bisection.next_test(left)
        if self._runs.reference and self._runs.reference not in self.bisection.outcomes:
            revision = self._runs.reference
        question = f"Does the failure show at {revision or left[0]}?"
        hinted = len(left) > 1 or self._is_hinted(self.commits[left[0]])
        rest = left[0] if len(left) == 1 else f"{len(left)} commits, {left[0]} to {left[-1]}"
        assessment = f"Only tests can decide. Still in question: {rest}."
        nearby = (self.bisection.before(left[0]), *left)
        skipped = [name for name in nearby if self.bisection.outcomes.get(name) == "skipped"]
        if skipped:
            assessment += f" The test fails in another way at {', '.join(skipped)}, which shows nothing of this fault."
        if skipped and not revision:
            question = f"With the other failure mended, does the reported one show at {skipped[-1]}?"
        # A run that broke, or gave no verdict, would do so again.
        broken = any(one.tool == "test" for one in self.prompt.failures) or revision in self._runs.evidence
        test = None
        if task.tests and revision and not broken:
            test = {"name": self.test_name, "instructions": question, "revision": revision}
        # A search that has run out of credit hands what is left to a hypothesis of its own.
        spent = task.closing or (test and task.role != "short_step" and "test" not in task.kinds)
        goes_on = spent and findings and not broken and (revision or not skipped)
        successor = self._range_claim(left, "commits", references(findings)) if goes_on else None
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
            return dict.fromkeys(self._files(self.commits[culprit]), reason)
        standing = [self.commits[name] for name in reversed(self.bisection.suspects or list(self.commits))]
        reasons: dict[str, str] = {}
        for commit in sorted(standing, key=self._is_hinted, reverse=True):
            reasons.setdefault(
                self._files(commit)[0], f"Commit {commit.hash} changes it. No test shows that to be the cause."
            )
        return reasons

    def change(self, hypothesis: Hypothesis) -> Json:
        commit = self.commits[self.bisection.culprit]
        return {
            "title": f"Fix or revert commit {commit.hash}",
            "description": f"The test passes before {commit.hash} ({commit.subject}) and fails with it. Revert it, or"
            f" correct its change to {self._changes(commit.hash, hypothesis.findings)}. Lines are as of that commit.",
            "verification": "The same test passes on the failing revision once the change is made.",
        }

    def _claim(self, commit: Commit) -> Claim:
        """Which of several files matters is not known before the diff has been read."""
        component = commit.paths[0] if len(commit.paths) == 1 else None
        return Claim(f"Commit {commit.hash} ({commit.subject[:80]}) brought the fault.", component)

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

    def _changes(self, commit: str, findings: list[Finding]) -> str:
        matches = (_CHANGES.match(one.text) for one in reversed(findings))
        return next((match[2] for match in matches if match and match[1] == commit), "")

    def _files(self, commit: Commit) -> list[str]:
        """Return the files that matter by the diff or, if it has not been read, the likeliest by name."""
        changes = self._changes(commit.hash, self._findings)
        if changes and changes != _NO_CODE:
            return diffs.paths_in(changes.partition(", where ")[0])
        return [
            max(commit.paths, key=lambda path: (not is_documentation(path), self._is_named(path)), default=commit.hash)
        ]

    def _is_hinted(self, commit: Commit) -> bool:
        return any(map(self._is_named, commit.paths))

    def _is_named(self, path: str) -> bool:
        return diffs.is_named(path, self.failure)
