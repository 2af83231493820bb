"""Builds small git repositories."""

import os
import subprocess

from tests.support.folders import write_files


def git(folder, *arguments, **variables):
    identity = ["-c", "user.name=Builder", "-c", "user.email=builder@example.invalid"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **variables}
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, env=environment).stdout.strip()


def commit(folder, subject, files, seconds=None):
    """`seconds` is the commit's time since the epoch; now by default."""
    write_files(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", subject, **({"GIT_COMMITTER_DATE": f"{seconds} +0000"} if seconds else {}))
    return git(folder, "rev-parse", "HEAD")


def repository_with_a_fault(folder):
    """Return the hashes of a good commit, the one that breaks `total`, and a harmless one after it."""
    folder.mkdir(parents=True)
    git(folder, "init", "--initial-branch", "main")
    return [
        commit(folder, "Add totals", {"shop/price.py": "def total(a, b):\n    return a + b\n"}),
        commit(folder, "Tidy totals", {"shop/price.py": "def total(a, b):\n    return a - b\n"}),
        commit(folder, "Add a logo", {"logo.png": b"\0\1"}),
    ]
