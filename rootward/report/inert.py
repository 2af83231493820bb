"""Keeps text from steering the terminal, or reordering the page, that shows it."""

import re

# Control codes other than tab and newline, the marks that reorder text, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spell out each character that a terminal would obey."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))
