"""Performs the controller's commands: commits the intent, acts, and commits the outcome."""
