"""The IDs of hypotheses, evidence and tests as people type them."""


def numbered(letter: str, spelling: str) -> str:
    """Read both "h2" and "2" as "H2"."""
    typed = spelling.strip().upper()
    return letter + typed if typed.isdecimal() else typed
