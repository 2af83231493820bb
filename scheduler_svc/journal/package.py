"""The package format (D5): gzipped JSON Lines with a header, the texts, the events and a seal."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

from google.protobuf import json_format

from rootward.common.v1.error_pb2 import ERROR_REASON_BAD_PACKAGE
from rootward.errors import CallerError
from rootward.journal.v1.event_pb2 import Event
from rootward.journal.v1.package_pb2 import PackageEntry, PackageHeader, PackageSeal, StoredText
from scheduler_svc.controller.state import CaseState
from scheduler_svc.journal.store import Store

FORMAT_VERSION = 1
# The largest result, with every character escaped.
MAX_LINE_BYTES = 64 * 1024 * 1024
MAX_UNPACKED_BYTES = 16 * 1024**3


def bad_package(why: str) -> CallerError:
    return CallerError(f"The package is refused: {why}.", reason=ERROR_REASON_BAD_PACKAGE)


def write_package(store: Store, state: CaseState, file: IO[bytes]) -> None:
    def events() -> Iterator[Event]:
        return islice(store.events(state.id), state.sequence)

    hashes = dict.fromkeys(digest for event in events() for digest in texts_named_by(event))
    entries = chain(
        [PackageEntry(header=PackageHeader(format_version=FORMAT_VERSION, case_id=state.id))],
        (PackageEntry(text=StoredText(hash=digest, text=store.text(state.id, digest))) for digest in hashes),
        (PackageEntry(event=event) for event in events()),
    )
    seal = hashlib.sha256()
    with gzip.GzipFile(filename="", fileobj=file, mode="wb", mtime=0, compresslevel=6) as packed:
        for line in map(_line, entries):
            seal.update(line)
            packed.write(line)
        packed.write(_line(PackageEntry(seal=PackageSeal(digest=seal.hexdigest()))))


def read_package(file: IO[bytes]) -> Iterator[PackageEntry]:
    """Yield the header and all that follows it. The seal is checked last, so only a full pass proves a package."""
    seal, lines = hashlib.sha256(), _lines(file)
    for number, line in enumerate(lines, 1):
        entry = _header(line) if number == 1 else _entry(line, number)
        if entry.HasField("seal"):
            if entry.seal.digest != seal.hexdigest() or next(lines, None) is not None:
                raise bad_package("it was changed after it was exported (its seal does not match)")
            return
        seal.update(line)
        yield entry
    raise bad_package("it is empty or cut short (it has no seal)")


def texts_named_by(event: Event) -> list[str]:
    outcomes = [*event.queries_run.outcomes, event.test_settled.outcome]
    evidence = [event.overview_taken.evidence, event.fact_added, *(outcome.evidence for outcome in outcomes)]
    hashes = [
        *(item.provenance.hash for item in evidence),
        *(item.figures_hash for item in evidence),
        *(item.facts_hash for item in evidence),
        *(message.content_hash for message in event.model_asked.messages),
        event.model_asked.schema_hash,
        event.model_answered.answer_hash,
    ]
    return [digest for digest in hashes if digest]


def _line(entry: PackageEntry) -> bytes:
    text = json_format.MessageToJson(
        entry, preserving_proto_field_name=True, indent=None, sort_keys=True, ensure_ascii=False
    )
    return text.encode() + b"\n"


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as packed:
            while line := packed.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES:
                    raise bad_package(f"it is too large (an entry is over {MAX_LINE_BYTES:,} bytes)")
                if packed.tell() > MAX_UNPACKED_BYTES:
                    raise bad_package(f"it is too large (over {MAX_UNPACKED_BYTES:,} bytes unpacked)")
                yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise bad_package(f"it is damaged, or no Rootward package ({error})") from error


def _header(line: bytes) -> PackageEntry:
    # A newer header may have fields that are unknown here, and must still be recognised as newer.
    entry = _entry(line, 1, lenient=True)
    version = entry.header.format_version
    if version < 1:
        raise bad_package("it is no Rootward package (it has no header)")
    if version > FORMAT_VERSION:
        raise bad_package(f"it has format version {version} and this Rootward reads up to {FORMAT_VERSION}; upgrade")
    return entry


def _entry(line: bytes, number: int, *, lenient: bool = False) -> PackageEntry:
    try:
        return json_format.Parse(line, PackageEntry(), ignore_unknown_fields=lenient)
    except (json_format.ParseError, UnicodeError) as error:
        raise bad_package(f"it is damaged, or no Rootward package (line {number} cannot be read)") from error
