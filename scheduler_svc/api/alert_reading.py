"""What is made of an alert: its identity, its service, the copy that may be stored, and its incident."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.alerts import AlertRules, alert_details, alert_name
from rootward.binding import text_hash
from rootward.common.v1.alert_pb2 import Alert
from rootward.common.v1.evidence_pb2 import Incident
from rootward.errors import CallerError
from rootward.redaction import Redactor
from rootward.words import clipped
from scheduler_svc.api.alert_subject import subject_of

# An alert that has fired for days is still about what changed when it began.
MAX_SECONDS_AFTER_START = 900
LATEST_SECONDS = 253_402_300_799  # The end of the year 9999.
MAX_NAME_CHARACTERS = 100
MAX_VALUE_CHARACTERS = 1000
MAX_MAP_CHARACTERS = 4000
KEPT_FIRST = ("alertname", "summary", "description")


@dataclass(frozen=True)
class ReceivedAlert:
    """One alert of one delivery."""

    # The same in every delivery, until the alert has resolved and fires anew.
    hash: str
    service_hash: str
    service: str
    # Masked, and shortened.
    alert: Alert


def read_alert(alert: Alert, rules: AlertRules, redactor: Redactor, now: Timestamp) -> ReceivedAlert:
    # To Prometheus, an empty label is no label.
    labels = {name: value for name, value in alert.labels.items() if value}
    if not labels:
        raise CallerError("Every alert needs at least one label.", field="alerts.labels")
    if not (0 <= alert.start.seconds <= LATEST_SECONDS and 0 <= alert.start.nanos < 10**9):
        raise CallerError("An alert's start must be a time from 1970 to 9999.", field="alerts.start")
    start = alert.start if alert.HasField("start") else now
    label, name = subject_of(labels, rules.service_labels)
    service = name or ["no service", alert_name(alert)]
    kept = Alert(
        labels=_kept(labels, redactor, (*KEPT_FIRST, label)),
        annotations=_kept(alert.annotations, redactor, KEPT_FIRST),
        start=start,
    )
    shortened = clipped(redactor.text(name), MAX_NAME_CHARACTERS)  # such as a pod's name without its suffix
    return ReceivedAlert(
        hash=text_hash(json.dumps([labels, start.ToMilliseconds()], sort_keys=True)),
        service_hash=text_hash(json.dumps([service, [labels.get(name) for name in rules.scope_labels]])),
        service=kept.labels.get(label, "") if name == labels.get(label) else shortened,
        alert=kept,
    )


def incident_of(received: Sequence[ReceivedAlert], rules: AlertRules, now: Timestamp) -> Incident:
    """The earliest comes first. The window never reaches into the future, so its evidence does not shift."""
    first = received[0]
    name = f"{alert_name(first.alert)} on {first.service}" if first.service else alert_name(first.alert)
    title = ": ".join(filter(None, [name, first.alert.annotations.get("summary")]))
    accounts = (
        "\n".join([f"{alert_name(alert)} began to fire at {alert.start.ToJsonString()}.", *alert_details(alert)])
        for alert in (each.alert for each in received)
    )
    incident = Incident(title=clipped(" ".join(title.split()), 200), description=clipped("\n\n".join(accounts), 4000))
    began = min(first.alert.start.ToMilliseconds(), now.ToMilliseconds())
    incident.start.FromMilliseconds(began - rules.lead_seconds * 1000)
    incident.end.FromMilliseconds(min(began + MAX_SECONDS_AFTER_START * 1000, now.ToMilliseconds()))
    return incident


def _kept(values: Mapping[str, str], redactor: Redactor, first: Sequence[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    room = MAX_MAP_CHARACTERS
    for name in sorted(values, key=lambda name: (name not in first, name)):
        if room <= 0:
            break
        # Some secrets are known only by the name that they stand under.
        shown, _, value = redactor.text(f"{name.replace('=', '_')}={redactor.text(values[name])}").partition("=")
        shown, value = clipped(shown, MAX_NAME_CHARACTERS), clipped(value, MAX_VALUE_CHARACTERS)
        kept[shown] = value
        room -= len(shown) + len(value) + 1
    return kept
