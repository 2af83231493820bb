"""Renders a case into a prompt. All wording is in `templates/`; state travels in data blocks."""
