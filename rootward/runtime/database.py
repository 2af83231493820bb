"""Opens a service's database and brings its schema up to date."""

import asyncio
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from rootward.errors import CallerError, OutageError

POOL_SIZE = 8
MAX_IDLE_LOG_BYTES = 5 * 2**20
# Without these, a database that has gone silent holds a thread for many minutes.
POSTGRES_OPTIONS = {"connect_timeout": "5", "keepalives_idle": "15", "tcp_user_timeout": "30000"}
# Alembic's `op` is one global, so a process runs one migration at a time.
_MIGRATING = threading.Lock()


def sqlite_url(path: Path) -> str:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CallerError(f"Cannot use {path.parent} as the data folder: {error.strerror}.") from error
    return f"sqlite:///{str(path.resolve()).replace('%', '%25').replace('?', '%3F')}"


def open_database(url: str, migrations: Path, version_table: str, *, ping: bool = True) -> Engine:
    """Connect and migrate. `migrations` holds a `versions` folder of Alembic scripts.

    A caller that repeats a transaction whose connection broke needs no `ping` before each.
    """
    engine = engine_for(url, ping=ping)
    with _MIGRATING, writing(engine) as connection:
        if engine.dialect.name == "postgresql":
            connection.execute(text("SELECT pg_advisory_xact_lock(hashtext(:name))"), {"name": version_table})
        _migrate(connection, migrations, version_table)
    return engine


async def check_database(engine: Engine) -> None:
    """Raise an OutageError if the database does not answer."""

    def ask() -> None:
        with reading(engine) as connection:
            connection.exec_driver_sql("SELECT 1")

    await asyncio.to_thread(ask)


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    with _reachable(engine), engine.connect() as connection:
        yield connection


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """One transaction. On SQLite it takes the write lock first, so that what it reads stays true."""
    with _reachable(engine), engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


@contextmanager
def _reachable(engine: Engine) -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise  # A lost race, which the caller handles.
    except (DBAPIError, PoolTimeoutError) as error:
        cause = str(getattr(error, "orig", None) or "all its connections are busy").splitlines()[0]
        raise OutageError(f"The database {engine.url.database} failed: {cause}", dependency="database") from error


def engine_for(url: str, *, ping: bool = True) -> Engine:
    """Return an engine that has neither connected nor migrated."""
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        # The error would quote the URL, password and all.
        raise CallerError("The database URL must look like postgresql://USER:PASSWORD@HOST:PORT/NAME.") from None
    if parsed.get_backend_name() == "sqlite":
        engine = create_engine(parsed)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise CallerError(f"The database must be PostgreSQL or SQLite, not {parsed.get_backend_name()}.")
    parsed = parsed.set(drivername="postgresql+psycopg", query=POSTGRES_OPTIONS | dict(parsed.query))
    try:
        return create_engine(parsed, pool_pre_ping=ping, pool_size=POOL_SIZE, max_overflow=0)
    except ImportError as error:
        raise CallerError("PostgreSQL needs Rootward's extra `postgres`: pip install '.[postgres]'.") from error


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}")
    # Switching does not wait for locks; it fails only while another process is making the same switch.
    with suppress(sqlite3.OperationalError):
        if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")


def _migrate(connection: Connection, migrations: Path, version_table: str) -> None:
    scripts = ScriptDirectory(str(migrations))
    try:
        with EnvironmentContext(Config(), scripts, fn=lambda at, _: scripts._upgrade_revs("head", at)) as context:
            context.configure(connection, version_table=version_table)
            context.run_migrations()
    except CommandError as error:
        raise CallerError(
            f"The database {connection.engine.url.database} was written by a newer Rootward; upgrade to open it."
        ) from error
