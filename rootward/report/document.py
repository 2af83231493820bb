"""The blocks of a report. They hold plain text; each renderer keeps it inert in its own medium."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Tone = Literal["green", "yellow", "red", "default"]


@dataclass(frozen=True)
class Title:
    text: str
    tone: Tone = "default"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    label: str = ""


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines and spacing matter."""

    text: str


@dataclass(frozen=True)
class Item:
    text: str
    label: str = ""
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]
    numbered: bool = False


Block = Title | Heading | Paragraph | Verbatim | Items


def listing(heading: str, items: Iterable[Item | str], *, numbered: bool = False) -> list[Block]:
    """Return a heading and its list, or nothing if the list is empty."""
    entries = [Item(item) if isinstance(item, str) else item for item in items]
    return [Heading(heading), Items(entries, numbered)] if entries else []


def prose(text: str, label: str = "") -> list[Block]:
    """Text of several lines may hold code, so it is kept as it is."""
    if "\n" not in text.strip():
        return [Paragraph(text, label)]
    return [Paragraph("", label), Verbatim(text)] if label else [Verbatim(text)]
