import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from rootward.errors import CallerError, OutageError
from scheduler_svc.journal.tables import open_journal
from tests.support.postgres import free_port

# Each replica loads first and then waits for a line, so that they really start together.
REPLICA = "import sys; from scheduler_svc.journal.tables import open_journal; print(flush=True); open_journal(input())"


def test_the_migrations_make_the_tables_that_the_code_uses(database_url):
    def is_ours(_, name, kind, *__):
        return kind != "table" or (name.startswith("journal_") and name != "journal_version")

    with open_journal(database_url).connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_object": is_ours})
        assert compare_metadata(context, SQLModel.metadata) == []


def test_replicas_can_start_together(database_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    replicas = [subprocess.Popen([sys.executable, "-c", REPLICA], **pipes) for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        print(database_url, file=replica.stdin, flush=True)
    for replica in replicas:
        replica.communicate(timeout=60)
    assert [replica.returncode for replica in replicas] == [0, 0, 0]


def test_a_newer_schema_is_refused(database_url):
    with open_journal(database_url).begin() as connection:
        connection.execute(text("UPDATE journal_version SET version_num = '9999'"))
    with pytest.raises(CallerError, match="written by a newer Rootward"):
        open_journal(database_url)


@pytest.mark.parametrize(
    ("url", "kind", "words"),
    [
        ("mysql://me:hunter2@127.0.0.1/db", CallerError, "PostgreSQL or SQLite"),
        ("me:hunter2 at localhost", CallerError, "must look like"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/db", OutageError, "The database db failed"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, kind, words):
    with pytest.raises(kind, match=words) as raised:
        open_journal(url.format(port=free_port()))
    assert "hunter2" not in str(raised.value)
