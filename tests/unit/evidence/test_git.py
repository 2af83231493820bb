import base64
import hashlib
import json
import re

import pytest

from evidence_svc.api.open_sources import open_sources
from evidence_svc.sources.git.source import GitConnector
from evidence_svc.sources.roots import Roots
from evidence_svc.sources.source import Request, UnusableEvidenceError
from evidence_svc.tools.tool import QueryFailedError
from rootward.common.v1.evidence_pb2 import Incident, Query, Sources
from rootward.errors import CallerError
from rootward.facts.code import DiffFacts, HistoryFacts
from rootward.redaction import Redactor
from tests.support.folders import EPOCH, WINDOW
from tests.support.repositories import commit, git, repository_with_a_fault


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "root" / "repo"


@pytest.fixture
def hashes(repo):
    return repository_with_a_fault(repo)


def sources_for(repo, **fields):
    incident = Incident(**{"repo": str(repo), "revision": "main", "good_revision": "main~2"} | fields)
    sources = open_sources([GitConnector()], Request(incident, Sources(), "default", Roots([repo.parent])), Redactor())
    sources.require_a_source()
    return sources


def ask(repo, tool, **arguments):
    return sources_for(repo).run(Query(tool=tool, arguments=json.dumps(arguments))).text


def test_the_overview_has_the_failure_and_the_commits_since_the_good_one(repo, hashes):
    good, faulty, last = (each[:12] for each in hashes)
    sources = sources_for(repo, failure_output="FAILED test_total\ncommit abc")
    assert re.sub(r"\d{4}-\S+Z", "TIME", sources.overview().text).splitlines() == [
        f"Code: failing revision {last}, good revision {good}",
        "Commits in range (2, newest first):",
        f"commit {last} TIME Builder: Add a logo",
        "  logo.png binary",
        f"commit {faulty} TIME Builder: Tidy totals",
        "  shop/price.py +1 -1",
        "Failure output:",
        "| FAILED test_total",
        "| commit abc",
    ]
    assert sources.inspect().revisions == hashes


def test_only_hashes_make_results_stable(repo, hashes):
    assert sources_for(repo, revision=hashes[2], good_revision=hashes[0][:8]).overview().stable
    assert not sources_for(repo).overview().stable


def test_a_long_failure_is_shortened_but_within_reach(repo, hashes):
    failure = "a\n" * 5000 + "the cause\n" + "b\n" * 5000 + "end"
    sources = sources_for(repo, failure_output=failure)
    assert "the cause" not in sources.overview().text
    assert sources.run(Query(tool="failure_output")).text == failure


def test_the_tools_lead_to_the_faulty_line(repo, hashes):
    good, faulty, last = (each[:12] for each in hashes)
    path = "shop/price.py"
    assert ask(repo, "git_read", path=".") == "logo.png\nshop/"
    assert (
        ask(repo, "git_read", path=path, revision="good", start_line=2)
        == f"{path} at {good}, 2 lines\n2:     return a + b"
    )
    assert ask(repo, "git_grep", pattern="a [-+] b") == f"{path}:2:    return a - b"
    assert ask(repo, "git_grep", pattern="absent") == "No line matches."
    assert re.findall(r"commit (\w+)", ask(repo, "git_log", containing="a - b")) == [faulty]
    assert "-    return a + b\n+    return a - b" in ask(repo, "git_diff", revision="failing^")
    assert ask(repo, "git_diff", base=faulty, path="shop") == "No difference."
    assert ask(repo, "git_blame", path=path).splitlines() == [
        f"{path} at {last}",
        f"{good} 1: def total(a, b):",
        f"{faulty} 2:     return a - b",
        f"commit {good}: Add totals",
        f"commit {faulty}: Tidy totals",
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("git_read", {"path": "../secret"}, "not a path within"),
        ("git_read", {"path": "missing.py"}, "does not exist"),
        ("git_read", {"path": "logo.png"}, "not a text file"),
        ("git_read", {"path": "shop/price.py", "start_line": 9}, "lines 1 to 2"),
        ("git_read", {"path": "a\0b"}, "Wrong arguments"),
        ("git_grep", {"pattern": "("}, "Unmatched"),
        ("git_diff", {"revision": "f" * 40}, "names no commit"),
    ],
)
def test_a_bad_query_names_own_cause(repo, hashes, tool, arguments, said):
    with pytest.raises(QueryFailedError, match=said):
        ask(repo, tool, **arguments)


def test_no_argument_becomes_an_option(repo, hashes, tmp_path):
    option = f"--output={tmp_path / 'written'}"
    assert ask(repo, "git_log", containing=option) == "No commit matches."
    assert ask(repo, "git_diff", base="good", path=option) == "No difference."
    assert ask(repo, "git_grep", pattern=option) == "No line matches."
    with pytest.raises(QueryFailedError, match="names no commit"):
        ask(repo, "git_diff", revision=option)
    with pytest.raises(UnusableEvidenceError, match="names no commit"):
        sources_for(repo, revision=option)
    assert not (tmp_path / "written").exists()


def test_a_committed_link_is_not_followed(repo, hashes, tmp_path):
    (tmp_path / "secret").write_text("hidden words")
    (repo / "link").symlink_to(tmp_path / "secret")
    commit(repo, "Add a link", {})
    assert ask(repo, "git_read", path="link").endswith(f"1: {tmp_path / 'secret'}")


def test_the_repositorys_own_helpers_never_run(repo, hashes, tmp_path):
    helper, ran = tmp_path / "helper", tmp_path / "ran"
    helper.write_text(f"#!/bin/sh\n: > '{ran}'\n")
    helper.chmod(0o755)
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/attributes").write_text("* diff=own\n")
    for setting in ("diff.external", "diff.own.textconv", "core.fsmonitor", "core.pager"):
        git(repo, "config", setting, helper)
    assert "+    return a - b" in ask(repo, "git_diff", base="good")
    assert "return a - b" in ask(repo, "git_blame", path="shop/price.py")
    assert "Tidy totals" in ask(repo, "git_log", containing="a - b")
    assert not ran.exists()
    git(repo, "diff", hashes[0])
    assert ran.exists()


@pytest.mark.parametrize("way", ["link", "worktree", "alternates"])
def test_a_repository_cannot_borrow_from_outside_the_roots(repo, tmp_path, way):
    outside = tmp_path / "outside"
    repository_with_a_fault(outside)
    repo.parent.mkdir()
    if way == "link":
        repo.symlink_to(outside)
    elif way == "worktree":
        git(outside, "worktree", "add", repo)
    else:
        git(outside, "clone", "--shared", outside, repo)
    with pytest.raises(CallerError, match="outside the folders"):
        sources_for(repo)


def test_a_shallow_clone_without_a_good_revision(repo, hashes):
    git(repo, "clone", "--depth=2", repo.as_uri(), repo.parent / "shallow")
    inspection = sources_for(repo.parent / "shallow", good_revision="").inspect()
    assert inspection.revisions == hashes[1:]
    assert "No good revision" in inspection.warnings[0]


def test_with_a_window_the_overview_has_the_commits_near_it(repo):
    repo.mkdir(parents=True)
    git(repo, "init", "--initial-branch", "main")
    for subject, hours in {"Long ago": -73, "Reword the footer": -1, "Too late": 1}.items():
        commit(repo, subject, {"footer.html": subject}, seconds=EPOCH + 3600 * hours)
    sources = sources_for(repo, good_revision="", start=WINDOW.start, end=WINDOW.end)
    _, heading, listed, changed = sources.overview().text.splitlines()
    assert heading.startswith("Commits near the incident (1, newest first; timing alone shows no cause")
    assert (listed[20:], changed) == ("2024-03-05T13:00:00Z Builder: Reword the footer", "  footer.html +1 -1")
    quiet = sources_for(
        repo, good_revision="", start=WINDOW.start.replace(year=2020), end=WINDOW.end.replace(year=2020)
    )
    assert quiet.overview().text.splitlines()[1:] == ["No commit was made in the window or the 3 days before it."]


def test_a_committed_secret_is_masked_by_every_tool(repo, hashes):
    commit(repo, "Set password=hunter2", {"settings.py": 'PASSWORD = "hunter2"\n'})
    asked = {"git_read": {"path": "settings.py"}, "git_blame": {"path": "settings.py"}, "git_grep": {"pattern": "PASS"}}
    texts = [ask(repo, tool, **asked.get(tool, {})) for tool in (*asked, "git_log", "git_diff")]
    assert all("[secret-" in text and "hunter2" not in text for text in [*texts, sources_for(repo).overview().text])


def diff_after(repo, before, after):
    commit(repo, "Before", before)
    commit(repo, "After\n\ndiff --git a/quoted b/quoted", after)
    return DiffFacts.model_validate_json(sources_for(repo).run(Query(tool="git_diff")).facts).diff


def test_the_overviews_facts_list_the_commits_oldest_first(repo, hashes):
    facts = HistoryFacts.model_validate_json(sources_for(repo, failure_output="FAILED").overview().facts)
    assert [(each.hash, each.subject, each.paths) for each in facts.commits] == [
        (hashes[1][:12], "Tidy totals", ["shop/price.py"]),
        (hashes[2][:12], "Add a logo", ["logo.png"]),
    ]
    assert (facts.good_revision, facts.failure) == (hashes[0][:12], "FAILED")


def test_comments_are_told_from_code(repo, hashes):
    prose = "    words\n" * 9
    comments = {
        "doc.py": f'def f():\n    """Say\n{prose}    OLD\n{prose}    """\n',
        "end.go": "package a\nvar x = 1 // OLD\n",
        "block.java": f"/*\n{prose} OLD\n{prose}*/\nclass A {{}}\n",
        "my app.yaml": "# OLD\na: 1\n",
        "README.rst": "OLD\n",
    }
    code = {"macro.c": "#define OLD 1\n", "url.js": 'u = "http://OLD";\n', "odd.kind": "# OLD\n", "é.py": "OLD = 1"}
    files = comments | code
    diff = diff_after(repo, files, {path: text.replace("OLD", "NEW") for path, text in files.items()} | {"x": b"\0"})
    assert {hunk.path: hunk.comments_only for hunk in diff.hunks} == {path: path in comments for path in files}
    assert diff.other_paths == ["x"]


@pytest.mark.parametrize(
    ("after", "line", "change"),
    [
        ("# new\na = 1\nb = 3\n", 3, ("b = 2", "b = 3")),
        ("# old\n# more\nb = 2\n", 3, ("a = 1", "")),
        ("# old\na = 1\n# b = 2\n", 2, ("b = 2", "")),
    ],
)
def test_a_hunk_is_placed_at_its_code(repo, hashes, after, line, change):
    (hunk,) = diff_after(repo, {"m.py": "# old\na = 1\nb = 2\n"}, {"m.py": after}).hunks
    assert (hunk.line, hunk.first_change, hunk.comments_only) == (line, change, False)


def test_a_changed_private_key_is_masked_in_the_facts(repo, hashes):
    key = "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n"
    old, new = (base64.b64encode(hashlib.sha384(seed).digest()).decode() for seed in (b"old", b"new"))
    (hunk,) = diff_after(repo, {"k.pem": key.format(old)}, {"k.pem": key.format(new)}).hunks
    assert old not in hunk.patch
    assert new not in hunk.patch
