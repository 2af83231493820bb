"""Resources that stand at their limit, where another series gives the limit."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import CERTAIN, CLEAR, FULL, HELD
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.metric_meanings import LIMITS, Quantity, words_of
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.series import Series, metric_series, total
from evidence_svc.analysis.shift import baseline_of, incident_of, quantile
from evidence_svc.store.telemetry import Telemetry

_OF_USE = {"used", "in", "use", "usage", "active", "busy", "current", "open", "acquired", "free", "avail", "available"}
_OF_LIMIT = {"max", "maximum", "limit", "capacity", "size", "total", "config", "spec"}
_MECHANISMS = {"pool": "pool", "fds": "descriptors", "connections": "connections"}
_BY_QUANTITY = {Quantity.MEMORY: "memory limit", Quantity.DISK: "disk full"}


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time = clock(telemetry)
    targets: dict[object, dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in telemetry.memo(metric_series):
        if not series.derived and series.labels.get("state") not in ("idle", "free"):
            targets[series.component, series.instance][series.name].append(series)
    for families in targets.values():
        limits = {
            _stem(name): name for name, family in families.items() if family[0].meaning.quantity is Quantity.SETTING
        }
        for name, uses in families.items():
            limit, mechanism = LIMITS.get(name) or (limits.get(_stem(name), name), _mechanism(uses[0]))
            if name not in LIMITS and (
                limit == name or _OF_USE.isdisjoint(words_of(name)) or uses[0].meaning.quantity is Quantity.OTHER
            ):
                continue
            for bound in families.get(limit, []):
                under = [use for use in uses if bound.labels.items() <= use.labels.items()]
                if under and (found := _full(under, bound, mechanism, time)):
                    yield found


def _stem(name: str) -> frozenset[str]:
    return frozenset(words_of(name)) - _OF_USE - _OF_LIMIT


def _mechanism(use: Series) -> str:
    named = (mechanism for word, mechanism in _MECHANISMS.items() if word in words_of(use.name))
    return next(named, _BY_QUANTITY.get(use.meaning.quantity, "saturation"))


def _full(uses: list[Series], limit: Series, mechanism: str, time: Clock) -> Observation | None:
    first, bounds = uses[0], dict(limit.points)
    used = {at: value / bounds[at] for at, value in total(uses).items() if bounds.get(at, 0) > 0}
    points = [(at, 1 - share if first.meaning.bad == "down" else share) for at, share in used.items()]
    if not (incident := incident_of(points, time)) or (during := quantile(incident, HELD)) < FULL:
        return None
    before = quantile(baseline_of(points) or [0], 0.5)
    bound = notation.amount(limit.points[-1][1], limit.meaning.unit)
    label = f"{first.name} as a share of {limit.name}"
    curve = Curve(label, points, before, during, "ratio")
    return Observation(
        first.component,
        Kind.STATE,
        f"{notation.plain(first.name)} stands at {notation.amount(during, 'ratio')} of {limit.label}, {bound}"
        if first.meaning.bad == "up"
        else f"{first.label} is down to {notation.amount(1 - during, 'ratio')} of {bound}",
        # What was as full before, like a cache, is less likely to be news.
        CERTAIN if before < FULL else CLEAR / 2,
        onset_of(curve) if before < FULL else None,
        Harm.STRAINED,
        MECHANISMS[mechanism],
        target=f"{notation.plain(first.name)} stays well clear of its limit",
        rows=first.rows,
        curve=curve,
        quote=f"{first.name} {limit.name}",
    )
