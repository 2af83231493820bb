"""The inquiry into a fault in code: which commit since the last good revision brought it?"""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from rootward_analyst.inquiry import Claim, Json, Judgement, finding, having
from rootward_analyst.prompt import Evidence, Finding, Hypothesis, Prompt, Query

_COMMIT = re.compile(r"^commit ([0-9a-f]{12}) \S+ [^:\n]*: (.*)\n?((?:  .*\n?)*)", re.MULTILINE)
_CHANGED_FILE = re.compile(r"^  (.+) \+\S+ -\S+$", re.MULTILINE)
_GOOD = re.compile(r"^Code: .* good revision ([0-9a-f]{12})$", re.MULTILINE)
_IDENTIFIER = re.compile(r"[A-Za-z_]\w{4,}")


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    paths: list[str]  # those that the failure names come first
    previous: str  # the next older revision in the range; empty if there is none

    @property
    def component(self) -> str:
        return self.paths[0] if self.paths else self.hash


class CommitInquiry:
    def __init__(self, prompt: Prompt) -> None:
        self.prompt = prompt
        self.failure = "\n".join(re.findall(r"^\| (.*)$", prompt.overview, re.MULTILINE))
        listed = _COMMIT.findall(prompt.overview)
        older = [entry[0] for entry in listed[1:]] + (_GOOD.findall(prompt.overview) or [""])
        commits = [
            Commit(hash, subject, sorted(_CHANGED_FILE.findall(files), key=self._is_named, reverse=True), previous)
            for (hash, subject, files), previous in zip(listed, older, strict=False)
        ]
        self.commits = sorted(commits, key=lambda commit: self._is_named(commit.component), reverse=True)

    def claims(self) -> list[Claim]:
        return [
            Claim(f"Commit {one.hash} ({one.subject[:80]}) brought the fault.", one.component) for one in self.commits
        ]

    def plan(self, hypothesis: Hypothesis) -> list[Query]:
        commit = self._commit(hypothesis)
        return [Query(tool="git_diff", arguments={"revision": commit.hash})] if commit else []

    def observe(self, hypothesis: Hypothesis, evidence: Evidence) -> list[Finding]:
        commit = self._commit(hypothesis)
        if commit and evidence.tool == "git_diff":
            changed = " ".join(re.findall(r"^(?:[+-](?![+-]{2})|@@.*@@)(.*)$", evidence.body, re.MULTILINE))
            shared = sorted(set(_IDENTIFIER.findall(changed)) & set(_IDENTIFIER.findall(self.failure)))
            if shared:
                return [finding("supports", f"The diff and the failure both name {', '.join(shared[:5])}.", evidence)]
            return [finding("neutral", "The changed lines share no name with the failure's output.", evidence)]
        outcome = re.search(r"\b(passed|failed)\b", evidence.body.partition("\n")[0])
        if not (commit and outcome and evidence.tool == "test"):
            return []
        at_commit = _ran_at(evidence, commit.hash)
        where = f"at {commit.hash}" if at_commit else f"at {commit.previous}, just before {commit.hash}"
        fits = (outcome[1] == "failed") == at_commit
        return [finding("supports" if fits else "contradicts", f"The test {outcome[1]} {where}.", evidence)]

    def judge(self, hypothesis: Hypothesis, findings: list[Finding]) -> Judgement:
        commit = self._commit(hypothesis)
        if commit is None:
            return Judgement(
                "weak", "It names no commit, so the built-in rules cannot test it.", "Which commit is meant?"
            )
        question = f"Does the failure show at {commit.hash}, and not at the revision before it?"
        tested = self.prompt.citing(findings, "test")
        if against := having(tested, "contradicts"):
            return Judgement("weakened", against[0].text, question, refuted=True)
        if len(having(tested, "supports")) >= 2:
            assessment = f"The test fails at {commit.hash} and passes at {commit.previous}."
            return Judgement("strongly_supported", assessment, "Which line of the diff is wrong?", decisive=True)
        hinted = having(findings, "supports") or self._is_named(commit.component)
        unproven = Judgement(
            "plausible" if hinted else "weak", "Only a test before and after the commit can decide.", question
        )
        revision = commit.previous if tested else commit.hash
        broken = any(failure.tool == "test" for failure in self.prompt.failures) or bool(having(tested, "neutral"))
        if broken or not (self.prompt.task.tests and revision):
            return unproven
        tests = self.prompt.task.tests
        name = next((test for test in tests if test in self.failure or test in self.prompt.title), tests[0])
        return replace(unproven, test={"name": name, "instructions": question, "revision": revision})

    def is_outweighed(self, rival: Hypothesis, leader: Hypothesis) -> bool:
        """One commit turns the test from passing to failing, which leaves nothing for another commit to explain."""
        return leader.confidence == "strongly_supported" != rival.confidence and self._commit(rival) is not None

    def follows_from(self, rival: Hypothesis, leader: Hypothesis) -> bool:
        return False

    def countercheck(self, hypothesis: Hypothesis) -> list[Finding]:
        return having(self.prompt.citing(hypothesis.findings, "test"), "supports")

    def suspects(self) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for commit in self.commits:
            reasons.setdefault(commit.component, "A commit since the last good revision changes it.")
        return reasons

    def change(self, hypothesis: Hypothesis) -> Json:
        [commit] = [one for one in self.commits if one == self._commit(hypothesis)]
        return {
            "title": f"Fix or revert commit {commit.hash}",
            "description": f"The test passes before {commit.hash} ({commit.subject}) and fails with it."
            f" Correct its change to {', '.join(commit.paths[:5])}, or revert it.",
            "verification": "The same test passes on the failing revision once the change is made.",
        }

    def _commit(self, hypothesis: Hypothesis) -> Commit | None:
        return next((commit for commit in self.commits if commit.hash[:7] in hypothesis.statement), None)

    def _is_named(self, path: str) -> bool:
        return PurePosixPath(path).stem in self.failure


def _ran_at(test: Query, revision: str) -> bool:
    return str(test.arguments.get("revision", "")).startswith(revision)
