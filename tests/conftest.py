import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.postgres import running_postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PROJECT = Path(__file__).parent.parent


def pytest_addoption(parser):
    parser.addoption("--target", help="HOST:PORT of a deployment for tests/contract/deployment. Without it, a new one.")


@pytest.fixture(scope="session")
def incidents():
    """A folder of labelled incidents. They are not part of the project."""
    folder = Path(os.environ.get("ROOTWARD_INCIDENTS", PROJECT.parent / "shared" / "incidents"))
    if not (folder / "labels.json").exists():
        pytest.skip("no labelled incidents: set ROOTWARD_INCIDENTS")
    return folder.resolve()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database on each engine in turn."""
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else f"sqlite:///{tmp_path}/test.db"
