"""Log lines that carry the tenant, the case and the request that they are about."""

import json
import logging
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Literal

CASE_HEADER = "rootward-case-id"
MAX_FIELD_CHARACTERS = 200

_FIELDS: ContextVar[Mapping[str, str]] = ContextVar("log_fields", default=MappingProxyType({}))


def tag(**fields: str) -> None:
    """Add fields to every later line of this task, and of the tasks and threads that it starts."""
    _FIELDS.set({**_FIELDS.get(), **{key: value[:MAX_FIELD_CHARACTERS] for key, value in fields.items() if value}})


def case_header() -> tuple[tuple[str, str], ...]:
    """Metadata that lets a peer tag its own lines with the case being worked on."""
    case_id = _FIELDS.get().get("case_id", "")
    return ((CASE_HEADER, case_id),) if case_id and case_id.isascii() and case_id.isprintable() else ()


def configure_logs(form: Literal["text", "json"], level: str = "INFO") -> None:
    """Log to standard error. Libraries only get to log warnings: their chatter can hold URLs and headers."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines() if form == "json" else _TextLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in ("rootward", "rootward_app", "scheduler_svc", "consolidator_svc", "llm_gateway_svc", "evidence_svc"):
        logging.getLogger(package).setLevel(level.upper())


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname, "logger": record.name, "message": record.getMessage()}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | dict(_FIELDS.get()))


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Escaped, so that text from a caller cannot forge a line.
        fields = "".join(f" {key}={json.dumps(value)}" for key, value in _FIELDS.get().items())
        line = f"{_time(record)} {record.levelname} {json.dumps(record.getMessage())}{fields}"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
