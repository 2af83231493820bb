"""Runs `rootward` in a forked process that dies just before a commit, after a given number of them."""

import itertools
import os
import signal
import sys

# Loaded once, in the fork server, so that each run starts at once.
import openai  # noqa: F401

import consolidator_svc.service  # noqa: F401
import evidence_svc.service  # noqa: F401
import llm_gateway_svc.service  # noqa: F401
import scheduler_svc.service  # noqa: F401
from rootward_app.cli.main import main
from scheduler_svc.journal.store import Store


def run(words, output, commits=None):
    append, made = Store.append, itertools.count()

    def append_or_die(store, state, *rest):
        if next(made) == commits:
            os.kill(os.getpid(), signal.SIGKILL)
        return append(store, state, *rest)

    Store.append = append_or_die
    sys.argv = ["rootward", *map(str, words)]
    with output.open("w") as sys.stdout, output.with_suffix(".log").open("w") as sys.stderr:
        main()
