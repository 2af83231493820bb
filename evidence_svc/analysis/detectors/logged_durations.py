"""Work that takes longer by a component's own log, which is all that many a worker reports."""

from collections.abc import Iterator

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import SLICES
from evidence_svc.analysis.observation import Curve, Harm, Kind, Observation
from evidence_svc.analysis.onset import onset_of
from evidence_svc.analysis.shift import shift
from evidence_svc.analysis.system_map import STORES, system_map
from evidence_svc.analysis.templates import template_sql
from evidence_svc.analysis.timings import timings
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry

_IN_FIELDS = r'"[\w.]*(?:duration|elapsed|latency|took)_?ms": ?"?([\d.]+)'
_IN_TEXT = (
    r"(?:(?:duration|elapsed|latency|took)_?ms\W{1,3}([\d.]+)|\b(?:in|took|duration|elapsed)\W{1,2}([\d.]+) ?ms\b)"
)
_SMALL_DELAY_MS = 5


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    time, kinds = clock(telemetry), telemetry.memo(system_map).kinds
    timed = {timing.component for timing in telemetry.memo(timings)}
    # A store logs only the queries that were slow.
    untimed = [name for name, kind in kinds.items() if name not in timed and kind not in STORES]
    rows = telemetry.rows(
        f"""SELECT component, min(example), list([first, ms] ORDER BY first) FROM (
            SELECT component, {template_sql("message")} AS pattern, {time.slice_sql("time")} AS slice,
                   {time.seconds_sql("min(time)")} AS first, median(ms) AS ms, min(left(message, 200)) AS example
            FROM (SELECT *, try_cast(coalesce(nullif(regexp_extract(attributes, '{_IN_FIELDS}', 1, 'i'), ''),
                                              regexp_extract(message, '{_IN_TEXT}', 1, 'i')
                                              || regexp_extract(message, '{_IN_TEXT}', 2, 'i')) AS DOUBLE) AS ms
                  FROM logs WHERE component IN (SELECT unnest(?::VARCHAR[]))
                    AND contains(concat(message, attributes), 'ms'))
            WHERE ms IS NOT NULL AND slice < {SLICES} GROUP BY ALL)
        GROUP BY component, pattern ORDER BY component, pattern""",
        [untimed],
    )
    for component, example, values in rows:
        points = [(first, ms) for first, ms in values]
        if (move := shift(points, time, _SMALL_DELAY_MS)) and move.size:
            label = f"the time that it logs for {notation.quoted(example, 70)}"
            curve = Curve(label, points, move.before, move.during, "ms")
            yield Observation(
                component,
                Kind.SHIFT,
                f"{label} {notation.change(move.before, move.during, 'ms')}",
                move.size,
                onset_of(curve),
                Harm.SLOW,
                target=f"{label} is back near {notation.amount(move.before, 'ms')}",
                rows=f"FROM logs WHERE component = {literal(component)}",
                curve=curve,
                added_time=(move.during - move.before) / 1000,
                quote=example,
            )
