import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PROJECT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def incidents():
    """A folder of labelled incidents. They are not part of the project."""
    folder = Path(os.environ.get("ROOTWARD_INCIDENTS", PROJECT.parent / "shared" / "incidents"))
    if not (folder / "labels.json").exists():
        pytest.skip("no labelled incidents: set ROOTWARD_INCIDENTS")
    return folder.resolve()
