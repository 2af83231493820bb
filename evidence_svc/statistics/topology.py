"""Who calls whom and what runs where, gathered from every kind of telemetry."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass

from evidence_svc.telemetry import Telemetry

# A setting such as `BILLING_ADDR: billing:8080` or `DB_URL=postgres://ledger.prod:5432`.
_ADDRESS_SETTING = re.compile(r"^\s*[A-Z][A-Z0-9_]*[:=]\s*(?:\w+://)?([\w-]+)[\w.-]*:\d+", re.MULTILINE)


@dataclass(frozen=True)
class Topology:
    components: list[str]  # hosts included
    calls: list[tuple[str, str]]
    placement: list[tuple[str, str]]

    def callees(self, component: str) -> list[str]:
        return [callee for caller, callee in self.calls if caller == component]

    def callers(self, component: str) -> list[str]:
        return [caller for caller, callee in self.calls if callee == component]

    def hosts_of(self, component: str) -> list[str]:
        return [host for tenant, host in self.placement if tenant == component]

    def tenants(self, host: str) -> list[str]:
        return [tenant for tenant, place in self.placement if place == host]

    @property
    def hosts(self) -> list[str]:
        return sorted({host for _, host in self.placement})

    def downstream(self, component: str, barriers: Container[str] = ()) -> list[str]:
        """Return everything that the component depends on, nearest first, looking past none of the barriers."""
        reached = [component]
        for caller in reached:
            if caller == component or caller not in barriers:
                reached.extend(callee for callee in self.callees(caller) if callee not in reached)
        return reached[1:]


def topology(telemetry: Telemetry) -> Topology:
    observed = telemetry.rows("""
        SELECT caller, callee FROM edges
        UNION SELECT component, peer FROM metrics WHERE peer IS NOT NULL
        UNION SELECT parent.component, child.component
              FROM spans child JOIN spans parent ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_id""")
    measured = telemetry.rows(
        "SELECT component FROM metrics UNION SELECT component FROM spans UNION SELECT component FROM logs"
    )
    placement = _pairs(telemetry.rows("SELECT DISTINCT component, host FROM placement"))
    components = {name for row in (*measured, *observed, *placement) for name in row if name}
    calls = _pairs(observed) or _pairs(_configured_calls(telemetry, components))
    return Topology(sorted(components), calls, placement)


def _pairs(rows: Iterable[tuple[str, ...]]) -> list[tuple[str, str]]:
    return sorted({(first, second) for first, second in rows if first and second and first != second})


def _configured_calls(telemetry: Telemetry, components: set[str]) -> Iterable[tuple[str, str]]:
    """A document about one component that holds another's address is taken to declare a call."""
    addresses = defaultdict(set)
    for title, text in telemetry.rows(r"SELECT name, text FROM documents WHERE regexp_matches(text, '[a-z]:\d')"):
        subjects = components.intersection(title.split())
        if len(subjects) == 1:
            addresses[subjects.pop()].update(components.intersection(_ADDRESS_SETTING.findall(text)))
    return [(caller, callee) for caller, callees in addresses.items() for callee in callees]
