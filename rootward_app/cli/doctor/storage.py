"""Checks the data folder and the databases. Unlike a server, it migrates nothing."""

from collections.abc import Iterator
from pathlib import Path
from shutil import disk_usage
from tempfile import TemporaryFile

from rootward.errors import CallerError, RootwardError
from rootward.runtime.database import engine_for, reading
from rootward.runtime.schemas import SchemaState
from rootward_app.cli.doctor.checks import Check, Status
from rootward_app.launcher.preflight import schema_state
from rootward_app.launcher.settings import ServiceName, StorageSettings

LOW_DISK_BYTES = 10**9


def check_storage(storage: StorageSettings, services: list[ServiceName]) -> Iterator[Check]:
    if set(services) <= {ServiceName.CONSOLIDATOR}:
        return
    yield _data_folder(storage.data_dir)
    try:
        if url := storage.url():
            yield _server(url)
        states = (schema_state(name, storage.data_dir, url) for name in services)
        yield from map(_schema, filter(None, states))
    except CallerError as error:
        yield Check.failed("database", error, "`rootward serve` will not start until this is mended.")
    except RootwardError as error:
        has_server = storage.database_url or storage.database_url_file
        remedy = "Start PostgreSQL, or mend its URL." if has_server else "Restore the data folder from a backup."
        yield Check.failed("database", error, remedy)


def _data_folder(folder: Path) -> Check:
    name = "data folder"
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        return Check.failed(name, f"Cannot write in {folder}: {error.strerror}.", "Choose another with --data-dir.")
    free = disk_usage(nearest).free
    detail = f"{folder} {'is writable' if nearest == folder else 'will be made'}, with {free / 1e9:,.1f} GB free."
    if free < LOW_DISK_BYTES:
        return Check(name, Status.WARNING, detail, "Make room, or choose another with --data-dir.")
    return Check.passed(name, detail)


def _server(url: str) -> Check:
    engine = engine_for(url)
    try:
        with reading(engine):
            version = ".".join(map(str, engine.dialect.server_version_info or ()))
    finally:
        engine.dispose()
    return Check.passed("database", f"{engine.dialect.name} {version} answers for {engine.url.database}.")


def _schema(state: SchemaState) -> Check:
    name, stored, known = f"{state.name} schema", state.stored, state.known
    if stored is None:
        return Check.passed(name, "It will be made at the first start.")
    if stored not in known:
        return Check.failed(name, f"Version {stored} was written by a newer Rootward.", "Upgrade Rootward.")
    if stored != known[0]:
        return Check(name, Status.WARNING, f"The next start migrates {stored} to {known[0]}.", "Back it up first.")
    return Check.passed(name, f"Version {stored}, which is current.")
