"""Finds the real servers and tools that some tests need."""

import os
import shutil

import pytest


def require_program(name):
    """Return the program's path. Without it the test is skipped, except in CI, where it fails."""
    if path := shutil.which(name):
        return path
    if os.environ.get("ROOTWARD_REQUIRE_PROGRAMS"):
        pytest.fail(f"{name} is not on PATH")
    pytest.skip(f"{name} is not on PATH")
