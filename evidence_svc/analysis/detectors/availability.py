"""Components that are down: by their own `up`, or because they fell silent while the others went on."""

from collections import defaultdict
from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import CERTAIN, CLEAR, DOUBTFUL, ENOUGH_SAMPLES, FULL, HELD, STRONG
from evidence_svc.analysis.mechanisms import MECHANISMS
from evidence_svc.analysis.metric_meanings import RESOURCES, Quantity
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.request_stats import serving_requests
from evidence_svc.analysis.series import Series, metric_series
from evidence_svc.analysis.shift import baseline_of, incident_of, quantile
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.telemetry import Telemetry


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time, every = clock(telemetry), telemetry.memo(metric_series)
    ups = [series for series in every if series.meaning.quantity is Quantity.UP]
    # Where an exporter says whether it reaches its target, plain `up` is about the exporter.
    exported = {series.component for series in ups if series.name != "up"} & telemetry.memo(
        system_map
    ).directory.products.keys()
    serving = telemetry.memo(serving_requests)
    for series in ups:
        during = incident_of(series.points, time)
        if (failed := during.count(0)) >= min(2, len(during)) > 0:
            was_up = quantile(baseline_of(series.points) or [1], 0.5) > 0
            size = CERTAIN * min(1.0, failed / len(during) / (1 - HELD)) if was_up else CLEAR * DOUBTFUL
            is_of_the_scrape = series.name == "up" and (series.component in exported or series.component in serving)
            yield _down(series, size * (DOUBTFUL if is_of_the_scrape else 1), time)
    watched = {series.component for series in ups}
    yield from (one for one in _silences(every, time) if one.component not in watched)


def _down(series: Series, size: float, time: Clock) -> Observation:
    during = incident_of(series.points, time)
    onset = next(at for at, up in series.points if not up and at >= -time.slack)
    return Observation(
        series.subject,
        Kind.STATE,
        f"{series.label} is 0 in {during.count(0)} of {len(during)} scrapes from {time.at(onset)}",
        size,
        max((at for at, _ in series.points if at < onset), default=onset),
        Harm.FAILING,
        MECHANISMS["down"],
        target=f"{series.label} of {notation.name(series.subject)} stays at 1",
        rows=series.rows,
        curve=Curve(series.label, series.points, 1, 0),
    )


def _silences(every: list[Series], time: Clock) -> Iterator[Observation]:
    """What is measured on requests also falls silent when a healthy component gets none, so only resources count."""
    times: dict[str, set[float]] = defaultdict(set)
    for series in every:
        if series.meaning.quantity in (*RESOURCES, Quantity.OTHER) and not series.peer:
            times[series.component].update(at for at, _ in series.points)
    early = (1 - HELD) * time.length
    going_on = [seen for seen in times.values() if sum(at >= early for at in seen) >= 2]
    if 2 * len(going_on) <= len(times):
        return
    usual = quantile([sum(at < 0 for at in seen) for seen in going_on], 0.5)
    for component, seen in times.items():
        if len(seen) >= max(2 * ENOUGH_SAMPLES, FULL * usual) and time.recently <= max(seen) < early:
            text = f"its metrics stop at {time.at(max(seen))}, while those of the others go on"
            yield Observation(
                component,
                Kind.STATE,
                text,
                STRONG,
                max(seen),
                Harm.FAILING,
                MECHANISMS["down"],
                target="it reports again",
            )
