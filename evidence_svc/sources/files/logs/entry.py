"""One record of a log, as its layers fill it in."""

from dataclasses import dataclass, field
from typing import Any

from evidence_svc.sources.files.logs.formats import LogFormat


@dataclass(slots=True)
class Entry:
    # Microseconds since the epoch.
    time: int | None = None
    level: str | None = None
    message: str = ""
    # The roles that name it, such as `service` and `pod`, and its IDs.
    names: dict[str, str] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    # Exceptions and stacks that fields gave, until they join the message.
    failures: tuple[str, ...] = ()
    # The innermost layer that is no envelope, and what the envelopes held.
    body: LogFormat | None = None
    unwrapped: str = ""
    # Whose lines it is among, where several programs write in turn.
    writer: str | None = None
    has_own_time: bool = False
    has_own_level: bool = False
    # Whether the body is a record, and whether any layer is.
    is_record: bool = False
    is_structured: bool = False
    is_request: bool = False
