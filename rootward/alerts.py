"""How alerts become cases, and how one is put into words."""

from dataclasses import dataclass, field

from rootward.common.v1.alert_pb2 import Alert
from rootward.common.v1.policy_pb2 import Policy


@dataclass(frozen=True)
class AlertRules:
    # The first of these that an alert has names its service.
    service_labels: tuple[str, ...] = ("service", "service_name", "app", "job")
    # Services of one name are told apart by these.
    scope_labels: tuple[str, ...] = ("cluster", "namespace", "env", "environment")
    join_seconds: int = 1800
    lead_seconds: int = 300
    cases_per_hour: int = 30
    policy: Policy = field(default_factory=Policy)


def alert_name(alert: Alert) -> str:
    return alert.labels.get("alertname") or "Unnamed alert"


def alert_details(alert: Alert) -> list[str]:
    """Return a line for each annotation, then one for the labels."""
    labels = ", ".join(f"{name}={value}" for name, value in sorted(alert.labels.items()) if name != "alertname")
    return [f"{name}: {text}" for name, text in [*sorted(alert.annotations.items()), ("labels", labels)] if text]
