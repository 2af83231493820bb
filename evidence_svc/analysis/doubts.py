"""Say where a sign counts as a component's own only for want of telemetry, or may have harmed nobody."""

from dataclasses import replace

from evidence_svc.analysis.kinds import Measure
from evidence_svc.analysis.metric_signs import readings
from evidence_svc.analysis.signs import CLEAR, FAILURES, SLOWNESS, Kind, Sign
from evidence_svc.analysis.speeds import speeds
from evidence_svc.analysis.topology import topology
from evidence_svc.store.telemetry import Telemetry


def with_doubts(signs: list[Sign], telemetry: Telemetry) -> list[Sign]:
    [(spans_fail,)] = telemetry.rows("SELECT count(*) > 0 FROM spans WHERE error")
    places, measured = telemetry.memo(topology), telemetry.memo(speeds)
    rates = (Measure.SUCCESS, Measure.ERRORS)
    counted = {reading.subject for reading in telemetry.memo(readings) if reading.series.measure in rates}
    saturated = {sign.component for sign in signs if sign.kind is Kind.SATURATION}

    def doubt(sign: Sign) -> str:
        name = sign.component
        callees = measured.timed.intersection(places.callees(name))
        harm = [other for other in signs if other.kind in SLOWNESS | FAILURES and other is not sign]
        passed_on = [other for other in harm if other.source == name]
        if sign.kind is Kind.ERRORS and callees and not (spans_fail or callees & counted):
            return "its callees' errors are not measured, and they may fail first"
        if sign.kind is Kind.SHARED and not places.calls:
            return "no calls are known, and a caller that they share would look the same"
        if sign.kind is Kind.LATENCY and name in measured.unlinked and any(one.strength >= CLEAR for one in passed_on):
            return "others slowed as well, and no known call says which waits for which"
        if name in measured.unlinked and name in saturated and sign.kind is not Kind.CPU:
            faster = measured.faster_than(name)
            if any(one.kind in SLOWNESS and one.strength >= CLEAR and one.component in faster for one in passed_on):
                return "a faster component slowed as well, and waiting for it would fill a pool or queue too"
        if sign.kind is Kind.LATENCY and places.callers(name) and not passed_on:
            return "no caller's overall latency is seen to rise with it"
        if sign.kind is Kind.LATENCY and places.callees(name) and not callees:
            return "its callees' latency is not measured, and it may only wait for them"
        if sign.kind is Kind.CPU and not passed_on and all(other.component != name for other in harm):
            return "no request is seen to slow or fail because of it"
        return ""

    return [sign if sign.source or sign.doubt else replace(sign, doubt=doubt(sign)) for sign in signs]
