"""Statistics that reduce telemetry to signs of a fault, and signs to a ranking of suspects."""
