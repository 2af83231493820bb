"""The inquiry into an incident that telemetry recorded."""

from rootward_analyst.telemetry.weighing import TelemetryInquiry

__all__ = ["TelemetryInquiry"]
