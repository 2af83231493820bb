"""What all stores have in common: a view of one server, and a pull that fills the tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from evidence_svc.sources.config import StoreConfig
from evidence_svc.sources.files.logs.rows import LogRows
from evidence_svc.sources.live.api import Api, Reply
from evidence_svc.sources.live.period import Period
from evidence_svc.tools.tool import QueryFailedError, Tool
from rootward.redaction import Redactor

QUERIES_AT_ONCE = 4

Data = TypeVar("Data")


@dataclass(frozen=True)
class View:
    """One tenant's access to a server for one period. It is what the server's tools are given."""

    api: Api
    tenant: str
    period: Period
    redactor: Redactor

    def data(self, path: str, parameters: dict[str, str], shape: type[Reply[Data]], warnings: list[str]) -> Data:
        """Add what the server warns of, such as a partial answer, to `warnings`."""
        reply = self.api.get(self.tenant, path, parameters, shape)
        if reply.data is None:
            raise QueryFailedError(f"{self.api.config.name} answered with no data.")
        warnings += [f"{self.api.config.name} warns: {each}" for each in reply.warnings]
        return reply.data

    def names(self, path: str, parameters: dict[str, str]) -> list[str]:
        """Loki leaves `data` out when the list is empty."""
        return sorted(self.api.get(self.tenant, path, parameters, Reply[list[str]]).data or [])


@dataclass
class Pull:
    """`store` puts the rows in the tables, as those of a file of the given name. It masks them first."""

    store: Callable[[str, LogRows], None]
    detail: str
    warnings: list[str] = field(default_factory=list)


class Store(Protocol):
    @property
    def config(self) -> StoreConfig: ...

    def pull(self, view: View) -> Pull:
        """Raise QueryFailedError if nothing can be had."""

    def tools(self) -> Sequence[Tool[View]]: ...


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
