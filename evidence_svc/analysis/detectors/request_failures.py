"""Requests and calls that fail more often, from spans and access logs."""

from collections import defaultdict
from collections.abc import Iterator
from http import HTTPStatus

from evidence_svc.analysis import notation
from evidence_svc.analysis.access_logs import access_groups
from evidence_svc.analysis.clock import Clock, clock
from evidence_svc.analysis.constants import FULL
from evidence_svc.analysis.mechanisms import MECHANISMS, mechanism_of
from evidence_svc.analysis.observation import Harm, Kind, Mechanism, Observation
from evidence_svc.analysis.proportions import Share, ShareChange, share_change
from evidence_svc.analysis.span_groups import SpanGroup, merged, span_groups
from evidence_svc.analysis.system_map import system_map
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry

# What a status means when the proxy itself made it, and no server behind it did.
_OF_A_PROXY: dict[int | None, str] = {502: "refused", 503: "refused", 504: "timeout"}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    places, time = telemetry.memo(system_map), clock(telemetry)
    callees = {id(call): callee for (_, callee), calls in places.calls.items() for call in calls}
    accesses = [group for group in telemetry.memo(access_groups) if group.component not in places.traced]
    callees |= {id(group): name for group in accesses if group.peer and (name := places.directory.called(group.peer))}
    operations, entries, failures = defaultdict(list), defaultdict(list), defaultdict(list)
    groups = telemetry.memo(span_groups) + accesses
    working = {(group.component, group.route) for group in groups if not group.status and min(group.slices) < 0}
    for group in groups:
        operations[group.component, group.operation].append(group)
        if group.role == "entry":
            entries[group.component].append(group)
        # Scanners ask for paths that never worked.
        is_probe = group.role == "entry" and group.route and (group.component, group.route) not in working
        if group.error or (group.status and not is_probe):
            words = _words(group)
            callee = callees.get(id(group)) or places.blamed_in(group.component, words)
            failures[group.component, callee, mechanism_of(words) if words else None, group.status].append(group)
    answered = {status for component, _, _, status in failures if places.kinds[component] != "proxy"}
    for (component, callee, mechanism, status), failed in failures.items():
        if places.kinds[component] == "proxy" and status not in answered:
            mechanism = MECHANISMS.get(_OF_A_PROXY.get(status, ""), mechanism)
        alike = [group for name in {group.operation for group in failed} for group in operations[component, name]]
        # A failing operation may be rare among the requests, or one that the baseline never ran.
        changes = [change for whole in (alike, entries[component]) if (change := _change(failed, whole))]
        if changes:
            change = max(changes, key=lambda change: change.size)
            served = sum(part.spans for at, part in merged(entries[component]).items() if at >= change.first_slice)
            yield _observation(failed, callee, mechanism, change, served, time)


def _words(group: SpanGroup) -> str:
    status = f"HTTP {group.status} {_PHRASES.get(group.status, '')}".rstrip() if group.status else ""
    return group.message or (status if group.role != "entry" or not group.error else "")


def _change(failed: list[SpanGroup], whole: list[SpanGroup]) -> ShareChange | None:
    hits = {index: part.spans for index, part in merged(failed).items()}
    totals = hits | {index: max(part.spans, hits.get(index, 0)) for index, part in merged(whole).items()}
    return share_change({index: Share(hits.get(index, 0), total) for index, total in totals.items()}, rising=True)


def _observation(
    failed: list[SpanGroup],
    callee: str | None,
    mechanism: Mechanism | None,
    change: ShareChange,
    served: int,
    time: Clock,
) -> Observation:
    most = max(failed, key=lambda group: sum(part.spans for index, part in group.slices.items() if index >= 0))
    words, name = _words(most), notation.name(most.component)
    what = f"calls from {name} to {notation.name(callee)}" if callee and most.role == "call" else f"requests to {name}"
    if most.role == "entry" and change.during.total < served:  # The count is of some operations only.
        what += f" for {notation.quoted(most.operation, 50)}" + " and others" * (
            len({one.operation for one in failed}) > 1
        )
    said = words or (f"HTTP {most.status}" if most.status else "")
    text = f"{change.during} {what} failed{f' with {notation.quoted(said, 170)}' if said else ''}"
    if most.role == "entry" and mechanism is MECHANISMS["bad answer"] and not callee:
        mechanism = None
    since = min(0, change.first_slice)
    return Observation(
        most.component,
        Kind.FAILURE,
        f"{text} ({change.before} before)",
        # Clients bring most answers of 4xx on themselves.
        change.size * (1 if mechanism is not MECHANISMS["bad request"] else FULL),
        min(part.first for index, part in merged(failed).items() if index >= since),
        Harm.FAILING,
        mechanism,
        callee,
        target=f"at most {notation.amount(change.before.value, 'ratio')} of {what} fail",
        rows=f"FROM spans WHERE component = {literal(most.component)} AND error",
        curve=change.curve(f"share of {what} that fail", time),
        quote=" ".join(filter(None, (words, most.statement, most.address if most.role == "call" else ""))),
    )
