"""Who calls whom and what runs where, gathered from every kind of telemetry."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable

from evidence_svc.store.telemetry import Telemetry

# A setting such as `BILLING_ADDR: billing:8080` or `DB_URL=postgres://ledger.prod:5432`.
_ADDRESS_SETTING = re.compile(r"^\s*[A-Z][A-Z0-9_]*[:=]\s*(?:\w+://)?([\w-]+)[\w.-]*:\d+", re.MULTILINE)


class Topology:
    def __init__(self, components: list[str], calls: list[tuple[str, str]], placement: list[tuple[str, str]]) -> None:
        self.components = components  # hosts included
        self.calls = calls
        self.hosts = sorted({host for _, host in placement})
        self.callees, self.callers = _lookup(calls), _lookup((callee, caller) for caller, callee in calls)
        self.hosts_of, self.tenants = _lookup(placement), _lookup((host, tenant) for tenant, host in placement)

    def calls_across(self, host: str) -> set[tuple[str, str]]:
        """Return the calls that enter or leave a host."""
        tenants = set(self.tenants(host))
        return {(caller, callee) for caller, callee in self.calls if (caller in tenants) != (callee in tenants)}

    def downstream(self, component: str, barriers: Container[str] = ()) -> list[str]:
        """Return everything that the component depends on, nearest first, looking past none of the barriers."""
        reached, seen = [component], {component}
        for caller in reached:
            if caller == component or caller not in barriers:
                reached += [callee for callee in self.callees(caller) if callee not in seen]
                seen.update(self.callees(caller))
        return reached[1:]


def _lookup(pairs: Iterable[tuple[str, str]]) -> Callable[[str], list[str]]:
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return lambda key: values.get(key, [])


def topology(telemetry: Telemetry) -> Topology:
    observed = telemetry.rows("""
        SELECT caller, callee FROM edges
        UNION SELECT component, peer FROM metrics WHERE peer IS NOT NULL
        UNION SELECT parent.component, child.component
              FROM spans child
              JOIN spans parent ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_id""")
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
    for title, text in telemetry.rows(
        r"SELECT name, text FROM documents WHERE regexp_matches(text, '[A-Z_][:=]\s*\S+:\d')"
    ):
        subjects = components.intersection(title.split())
        if len(subjects) == 1:
            addresses[subjects.pop()].update(components.intersection(_ADDRESS_SETTING.findall(text)))
    return [(caller, callee) for caller, callees in addresses.items() for callee in callees]
