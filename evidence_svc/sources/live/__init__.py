"""Prometheus and Loki: the incident's period is pulled into the tables, and their own query languages are tools."""
