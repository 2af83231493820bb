"""Sends outcomes to webhooks, Slack and issue trackers."""
