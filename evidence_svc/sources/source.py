"""What every kind of evidence source provides. A new kind is a Source and a Connector."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from evidence_svc.sources.roots import Roots
from evidence_svc.store.window import Window
from evidence_svc.tools.tool import Answer, Tool
from rootward.common.v1.error_pb2 import ERROR_REASON_UNUSABLE_EVIDENCE
from rootward.common.v1.evidence_pb2 import Incident, SourceReport, Sources
from rootward.errors import CallerError


class UnusableEvidenceError(CallerError):
    """A source holds nothing usable for this incident."""

    default_reason = ERROR_REASON_UNUSABLE_EVIDENCE


@dataclass(frozen=True)
class Request:
    """Whose evidence is asked for, and about what."""

    incident: Incident
    sources: Sources
    tenant: str
    roots: Roots
    # An overview starts a case, and its queries are answered from the evidence as it was then.
    purpose: Literal["inspection", "overview", "query"] = "inspection"
    case_id: str = ""

    @property
    def has_window(self) -> bool:
        return self.incident.HasField("start") or self.incident.HasField("end")


@dataclass(frozen=True)
class Inspection:
    reports: list[SourceReport]
    warnings: list[str] = field(default_factory=list)
    revisions: list[str] = field(default_factory=list)
    found_window: Window | None = None


class Source(Protocol):
    """One incident's view of one source. Its methods may block, and are called from several threads."""

    @property
    def subject(self) -> object:
        """What its tools are given."""

    @property
    def stable(self) -> bool:
        """True if asking again cannot give another result."""

    def inspect(self) -> Inspection: ...

    def overview(self) -> str | Answer: ...

    def guidance(self) -> str:
        """Advice that is no evidence, such as runbooks. Empty if there is none."""

    def tools(self) -> Sequence[Tool[Any]]: ...


# A source's name, and the source or why it cannot be used.
Opened = tuple[str, Source | UnusableEvidenceError]


class Connector(Protocol):
    """Opens one kind of source. It lives as long as the service, and holds that kind's settings and cache."""

    def tool_names(self) -> Iterable[str]:
        """Every tool that it may offer, so that their metrics start at zero."""

    def open(self, request: Request) -> Iterable[Opened]:
        """Return each of its sources that applies to the request."""
