"""What was changed around the incident: as logs announce it, and as versions, settings and start times show it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from evidence_svc.analysis import notation
from evidence_svc.analysis.clock import clock
from evidence_svc.analysis.constants import CERTAIN, CLEAR, CLOCK_SKEW
from evidence_svc.analysis.log_patterns import log_patterns
from evidence_svc.analysis.metric_meanings import Quantity
from evidence_svc.analysis.observation import Kind, Observation
from evidence_svc.analysis.series import metric_series
from evidence_svc.analysis.span_groups import span_groups
from evidence_svc.analysis.system_map import STORES, system_map
from evidence_svc.store.quoting import literal
from evidence_svc.store.telemetry import Telemetry

_ANNOUNCEMENTS = {
    "statement": r"\b((ALTER|DROP|CREATE|RENAME|TRUNCATE) +(UNIQUE +)?"
    r"(TABLE|INDEX|ROLE|USER|SYSTEM|DATABASE|VIEW|SCHEMA)"
    r"|(GRANT|REVOKE) .* (TO|FROM)|SET +(GLOBAL|PERSIST|PASSWORD|@@global)|LOCK +TABLES?|FLUSH +TABLES|FLUSH_?(ALL|DB)"
    r"|CONFIG +SET|ACL +SETUSER|REPLICAOF|dropIndexes)\b",
    "release": r"\b(releas\w+|deploy\w*|roll(ed|ing)?[ -]?(out|back)|upgrad\w+|migrat\w+|feature[ _-]?flag|scaled)\b"
    r"|\bflag\b.*(->|=>|\b(on|off|enabled|disabled)\b)",
    "setting": r"\b(config\w*|settings?|parameter|flag|limit|secret|certificate)\b"
    r".*\b(chang|updat|appl|reload|rotat|set to)"
    r"|\b(chang|updat|appl|reload|rotat)\w*.*\b(config\w*|settings?|flag)\b|\bchanged?[=:]|\breconfigur|^config\b",
    "restart": r"\b(reload\w*|restart(s|ed|ing)?|SIGHUP|signal: hup)\b",
}
_ANNOUNCED = {name: re.compile(words, re.IGNORECASE) for name, words in _ANNOUNCEMENTS.items()}
_OF_A_LOCK = re.compile(r"releas\w+ (the |a )?(lock|connection|memory)|(lock|connection) released", re.IGNORECASE)


def announces_a_change(line: str) -> str:
    return (
        "" if _OF_A_LOCK.search(line) else next((name for name, words in _ANNOUNCED.items() if words.search(line)), "")
    )


def observations(telemetry: Telemetry) -> Iterator[Observation]:
    yield from _in_logs(telemetry)
    yield from _versions(telemetry)
    yield from _in_metrics(telemetry)


def _in_logs(telemetry: Telemetry) -> Iterator[Observation]:
    """The lines of a deploy log are all alike, so each is read, not only its pattern's example."""
    places, time = telemetry.memo(system_map), clock(telemetry)
    databases = [name for name, kind in places.kinds.items() if kind == "database"]
    for pattern in telemetry.memo(log_patterns):
        if not pattern.covered.before and places.hosts_of(pattern.component):
            continue  # A pod's first lines tell of its start, not of a change.
        for seconds, line in pattern.sample if pattern.is_event or not pattern.is_error else ():
            if not (kind := announces_a_change(line)):
                continue
            component = pattern.component
            if kind == "statement" and len(databases) == 1 and places.kinds[component] not in STORES:
                component = databases[0]  # Whoever logged it, that is where it ran.
            else:
                component = places.subject_of(component, line)
            text = f"{notation.quoted(line, 200)} at {time.at(seconds)}"
            size = CLEAR if kind == "restart" else CERTAIN
            yield Observation(component, Kind.CHANGE, text, size, seconds, rows=pattern.rows, quote=line)


def _versions(telemetry: Telemetry) -> Iterator[Observation]:
    time = clock(telemetry)
    firsts: dict[str, dict[str, float]] = defaultdict(dict)
    sightings = [
        (group.component, group.version, min(part.first for part in group.slices.values()))
        for group in telemetry.memo(span_groups)
        if group.version
    ]
    sightings += telemetry.rows(f"""
        SELECT component, regexp_extract(metric, '[{{,](?:\\w+_)?version=([^,}}]+)', 1) AS version,
               {time.seconds_sql("min(time)")}
        FROM metrics WHERE contains(metric, 'version=') AND version <> '' GROUP BY ALL""")
    for component, version, seconds in sorted(sightings, key=lambda sighting: sighting[::-1]):
        firsts[component].setdefault(version, seconds)
    for component, versions in firsts.items():
        for (old, since), (new, seconds) in pairwise(versions.items()):
            if since + time.slack < seconds <= time.length:
                old_name, new_name = (notation.plain(version, 40) for version in (old, new))
                yield Observation(
                    component,
                    Kind.CHANGE,
                    f"the release of version {new_name} (from {old_name}) at {time.at(seconds)}",
                    CERTAIN,
                    seconds,
                    comparison=f"only version {new_name} shows the fault, from its first requests on",
                    rows=f"FROM spans WHERE component = {literal(component)}",
                    is_inferred=True,
                )


def _in_metrics(telemetry: Telemetry) -> Iterator[Observation]:
    time = clock(telemetry)
    for series in telemetry.memo(metric_series):
        quantity = series.meaning.quantity
        if quantity not in (Quantity.SETTING, Quantity.START_TIME):
            continue
        steps = [
            (then, now, old, new)
            for (then, old), (now, new) in pairwise(series.points)
            if abs(new - old) > 1e-9 * abs(old)
        ]
        if quantity is Quantity.START_TIME:  # Some runtimes work it out anew for each scrape.
            steps = [step for step in steps if step[3] - step[2] > CLOCK_SKEW]
        if not steps or (quantity is Quantity.SETTING and len(steps) > 2):
            continue
        then, now, old, new = steps[0]
        if quantity is Quantity.SETTING:
            text, size = f"{series.label} {notation.change(old, new, series.meaning.unit)} by {time.at(now)}", CERTAIN
        else:
            text, size = f"it restarted {notation.times(len(steps))}, first by {time.at(now)}", CLEAR
        quote = f"{series.name} {new:g}" if quantity is Quantity.SETTING else ""
        yield Observation(
            series.component, Kind.CHANGE, text, size, then, rows=series.rows, is_inferred=True, quote=quote
        )
