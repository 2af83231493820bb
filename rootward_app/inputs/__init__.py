"""Reads the files that people write: incidents, policies and lists of tests."""
