"""The inquiry into a fault in code, and the reading of commits that an incident in telemetry needs too."""
