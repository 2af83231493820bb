"""Starts services in this process, and holds their settings."""
