"""The system map: what exists, who needs whom, and what runs where."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from evidence_svc.analysis.access_logs import access_groups
from evidence_svc.analysis.addresses import KIND_OF_PRODUCT, Directory, normal
from evidence_svc.analysis.log_patterns import log_patterns
from evidence_svc.analysis.mechanisms import tells_of_a_call
from evidence_svc.analysis.span_groups import SpanGroup, span_groups
from evidence_svc.store.products import product_called
from evidence_svc.store.telemetry import Telemetry

Pair = tuple[str, str]
STORES = ("database", "cache", "broker")
_CERTAINTY = ("observed", "declared", "guessed")
# A setting such as `BILLING_ADDR: billing:8080` or `DB_URL=postgres://ledger.prod:5432`.
_ADDRESS_SETTING = re.compile(r"^\s*[A-Z][A-Z0-9_]*[:=]\s*(?:\w+://)?([\w-]+)[\w.-]*:\d+", re.MULTILINE)


class SystemMap:
    def __init__(self, kinds: dict[str, str], placement: list[Pair], directory: Directory) -> None:
        self.kinds = kinds  # of every component
        self.directory = directory
        self.edges: dict[Pair, str] = {}  # how each call is known
        self.calls: dict[Pair, list[SpanGroup]] = defaultdict(list)  # the callers' spans of each
        self.traced: set[str] = set()
        self.measured: set[str] = set()  # by spans or metrics
        self.guessed: set[str] = set()  # named after a file, for want of anything better
        self.hosts = {host for _, host in placement} | {name for name, kind in kinds.items() if kind == "host"}
        self.hosts_of, self.tenants = _lookup(placement), _lookup((host, name) for name, host in placement)

    def link(self, caller: str | None, callee: str | None, known: str) -> None:
        if caller and callee and caller != callee:
            self.edges[caller, callee] = min(known, self.edges.get((caller, callee), known), key=_CERTAINTY.index)
            for name in (caller, callee):
                self.kinds.setdefault(name, KIND_OF_PRODUCT.get(self.directory.products.get(name, ""), "external"))

    @cached_property
    def callees(self) -> Callable[[str], list[str]]:
        return _lookup(sorted(self.edges))

    @cached_property
    def callers(self) -> Callable[[str], list[str]]:
        return _lookup(sorted((callee, caller) for caller, callee in self.edges))

    def is_in_use(self, component: str) -> bool:
        return bool(self.callers(component) or self.callees(component)) or self.kinds.get(component) != "service"

    def knows_callees_of(self, component: str) -> bool:
        """An empty list of callees means "none" only for what is traced, stores data, or has a place in a graph."""
        pairs = [(component, name) for name in self.callees(component)]
        pairs += [(name, component) for name in self.callers(component) if name not in self.traced]
        is_mapped = any(self.edges[pair] != "guessed" for pair in pairs)
        return component in self.traced or self.kinds.get(component) in STORES or is_mapped

    def dependants(self, component: str) -> set[str]:
        """Return it, what runs on it, and all that calls any of these, however indirectly."""
        reached = {component, *self.tenants(component)}
        waiting = list(reached)
        while waiting:
            callers = [name for name in self.callers(waiting.pop()) if name not in reached]
            reached.update(callers)
            waiting += callers
        return reached

    def subject_of(self, speaker: str, line: str) -> str:
        """A deploy log or a supervisor's takes no part in requests, and speaks of others."""
        if speaker in self.measured or self.is_in_use(speaker):
            return speaker
        return next((name for name in self.directory.named_in(line) if name != speaker), speaker)

    def blamed_in(self, speaker: str, message: str) -> str | None:
        """Return the dependency that an error names. A store's errors name its clients, which it does not need."""
        if self.kinds.get(speaker) in STORES:
            return None
        # Any line may mention any name, and some lines quote what users typed. It must tell of a failed call.
        mentioned = self.directory.named_in(message, by_words=tells_of_a_call(message))
        named = (name for name in mentioned if name != speaker and name not in self.hosts)
        return next((name for name in named if self._may_call(speaker, name)), None)

    def _may_call(self, caller: str, callee: str) -> bool:
        # Spans show every call between two traced components, but may lack a driver's.
        return (caller, callee) in self.edges or not ((callee, caller) in self.edges or {caller, callee} <= self.traced)


def _lookup(pairs: Iterable[Pair]) -> Callable[[str], list[str]]:
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return lambda key: values.get(key, [])


def system_map(telemetry: Telemetry) -> SystemMap:
    spans, accesses = telemetry.memo(span_groups), telemetry.memo(access_groups)
    places = _components(telemetry, [group for group in spans + accesses if group.role == "entry"])
    for caller, callee, known in telemetry.rows("""
            SELECT caller, callee, coalesce(known, 'declared') FROM edges
            UNION SELECT component, peer, 'observed' FROM metrics WHERE peer IS NOT NULL ORDER BY ALL"""):
        places.link(caller, callee, known)
    _learn_addresses(telemetry, places, spans)
    _link_spans(places, spans)
    _link_proxies(places, accesses)
    places.measured = places.traced | {name for (name,) in telemetry.rows("SELECT DISTINCT component FROM metrics")}
    for pattern in telemetry.memo(log_patterns):
        if pattern.is_error and pattern.appears:
            callee = places.blamed_in(pattern.component, pattern.words)
            if not callee and tells_of_a_call(pattern.words) and places.kinds[pattern.component] == "service":
                callee = places.directory.add_named(pattern.words)
            places.link(pattern.component, callee, "guessed")
    if not any(known != "guessed" for known in places.edges.values()):
        for caller, callee in _configured_calls(telemetry, set(places.kinds)):
            places.link(caller, callee, "declared")
    return places


def _components(telemetry: Telemetry, served: list[SpanGroup]) -> SystemMap:
    placement = telemetry.rows("SELECT DISTINCT component, host FROM placement WHERE component <> host ORDER BY ALL")
    names = telemetry.rows("""
        SELECT component FROM (SELECT component FROM metrics UNION SELECT peer FROM metrics
            UNION SELECT component FROM spans UNION SELECT component FROM logs UNION SELECT caller FROM edges
            UNION SELECT callee FROM edges UNION SELECT component FROM placement UNION SELECT component FROM components)
        WHERE component IS NOT NULL ORDER BY 1""")
    stated = telemetry.rows("SELECT component, kind FROM components ORDER BY ALL")
    kinds = {name: "service" for (name,) in names} | {host: "host" for _, host in placement}
    kinds |= {group.component: "proxy" for group in served if group.peer and not group.system}
    kinds |= {name: product.kind for name in kinds if (product := product_called(name))}
    kinds |= {name: kind for name, kind in stated if kind != "guessed"}
    spellings = dict(telemetry.rows("SELECT alias, component FROM aliases")) | {name: name for name in kinds}
    products = dict(telemetry.rows("SELECT component, product FROM products ORDER BY ALL"))
    products = {name: product.name for name in kinds if (product := product_called(name))} | products
    places = SystemMap(kinds, placement, Directory(spellings, products, served))
    places.guessed = {name for name, kind in stated if kind == "guessed"}
    return places


def _learn_addresses(telemetry: Telemetry, places: SystemMap, spans: list[SpanGroup]) -> None:
    listeners = places.directory.listeners
    for component, target in telemetry.rows(
        "SELECT DISTINCT component, instance FROM metrics WHERE instance LIKE '%:%'"
    ):
        if places.kinds[component] == "service":  # Anything else is scraped at its exporter's port.
            listeners[normal(target)] = component
    for group in spans:
        if group.address and group.role == "entry":
            listeners.setdefault(f"127.0.0.1:{group.address}", group.component)
        elif group.address and group.child:
            listeners[normal(group.address)] = group.child


def _link_spans(places: SystemMap, spans: list[SpanGroup]) -> None:
    places.traced = {group.component for group in spans}
    not_hidden = places.traced | {name for name, kind in places.kinds.items() if kind == "proxy"}
    usual = defaultdict(set)
    for group in spans:
        places.link(group.caller, group.component, "observed")
        if group.role == "call":
            usual[group.component, group.operation].add(group.child)
    for group in spans:
        callee = group.child if group.role == "call" and not group.system else None
        if not callee and (group.system or (group.role == "call" and (group.peer or group.address))):
            callee = places.directory.add(group, not_hidden)
        # A call that never arrived has no child, but its operation's other calls tell where it went.
        if not callee and group.error and len(others := usual[group.component, group.operation] - {None}) == 1:
            callee = others.pop()
        places.link(group.component, callee, "observed")
        if callee and callee != group.component and group.role != "entry":
            places.calls[group.component, callee].append(group)


def _link_proxies(places: SystemMap, accesses: list[SpanGroup]) -> None:
    """Where its log names no upstream, a proxy is taken to front whoever serves its paths and has no other caller."""
    proxies = {name for name, kind in places.kinds.items() if kind == "proxy"}
    called = {callee for _, callee in places.edges}
    for group in accesses:
        if group.component in proxies:
            if named := group.peer and places.directory.called(group.peer):
                places.link(group.component, named, "observed")
            else:
                for server in sorted(places.directory.serving(group.route, proxies | called)):
                    places.link(group.component, server, "guessed")
    linked = {name for pair in places.edges for name in pair}
    for proxy in sorted(proxies - linked):
        for root in sorted(linked - called - proxies):
            places.link(proxy, root, "guessed")


def _configured_calls(telemetry: Telemetry, components: set[str]) -> Iterator[Pair]:
    """A document about one component that holds another's address is taken to declare a call."""
    for title, text in telemetry.rows(
        r"SELECT name, text FROM documents WHERE regexp_matches(text, '[A-Z_][:=]\s*\S+:\d') ORDER BY name"
    ):
        if len(subjects := components.intersection(title.split())) == 1:
            yield from ((min(subjects), callee) for callee in components.intersection(_ADDRESS_SETTING.findall(text)))
