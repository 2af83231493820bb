"""Measures Rootward on a folder of incidents."""
