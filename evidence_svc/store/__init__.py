"""The typed tables that sources fill and the analysis reads."""
