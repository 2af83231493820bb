"""Turns a folder of telemetry files into one DuckDB database."""

from evidence_svc.sources.files.loading import load_folder

__all__ = ["load_folder"]
