"""Turns a case into a report for the terminal or the browser."""
