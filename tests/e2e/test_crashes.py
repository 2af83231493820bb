"""The embedded default, killed before every commit."""

import json
import multiprocessing
import signal
import sqlite3
from contextlib import closing

from tests.support import killed_run
from tests.support.chat_server import ChatServer, nine_calls
from tests.support.command import write_case

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([killed_run.__name__])
SAME = ("state", "hypotheses", "evidence", "diagnosis", "change_request", "usage", "position")


def rootward(folder, *words, commits=None):
    """Return the case, or None if the run was killed."""
    process = FORKS.Process(target=killed_run.run, args=[(*words, "--json"), folder / "out.json", commits])
    process.start()
    process.join(120)
    assert process.exitcode in (0, -signal.SIGKILL), (folder / "out.log").read_text()
    return None if process.exitcode else json.loads((folder / "out.json").read_text())


def test_a_run_killed_before_every_commit_ends_the_same_and_buys_no_call_twice(tmp_path):
    """Each kill falls after a step's work and before its commit: for a model call, after the provider answered."""
    case_dir, data = write_case(tmp_path / "case"), tmp_path / "data"
    with ChatServer(nine_calls()).listening() as chat:
        undisturbed = rootward(tmp_path, "run", case_dir, "--data-dir", tmp_path / "other", *chat.flags)

    # The script has each answer once, so a call that is bought again fails the case.
    with ChatServer(nine_calls()).listening() as chat:
        resumed, kills = rootward(tmp_path, "run", case_dir, "--data-dir", data, *chat.flags, commits=0), 0
        with closing(sqlite3.connect(data / "journal.db")) as journal:
            ((case_id,),) = journal.execute("SELECT id FROM journal_cases")
        resume = ("resume", case_id, "--data-dir", data, *chat.flags)
        while resumed is None:
            resumed, kills = rootward(tmp_path, *resume, commits=1), kills + 1

    assert kills > len(nine_calls())
    assert {key: resumed[key] for key in SAME} == {key: undisturbed[key] for key in SAME}
    assert chat.answered == [role for role, _ in nine_calls()]
