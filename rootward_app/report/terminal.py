"""Prints documents and tables. Text reaches Rich only as Text objects, so it is never read as markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from rootward.report.document import Block, Heading, Items, Paragraph, Title, Verbatim
from rootward.report.inert import inert, one_line

READABLE_WIDTH = 120
UNWRAPPED_WIDTH = 100_000


def print_document(document: Iterable[Block]) -> None:
    console = _console()
    for block in document:
        match block:
            case Title(text, tone):
                _hang(console, "", Text(one_line(text), f"bold {tone}"))
            case Heading(text):
                _hang(console, "", Text())
                _hang(console, "", Text(one_line(text), "bold underline"))
            case Paragraph(text, label):
                _hang(console, "  ", _labelled(text, label))
            case Verbatim(text):
                for line in inert(text).splitlines():
                    console.print(Text(f"    {line}"), soft_wrap=True)
            case Items(items, numbered):
                for number, item in enumerate(items, start=1):
                    _hang(console, f"  {number}. " if numbered else "  - ", _labelled(item.text, item.label))
                    for detail in item.details:
                        _hang(console, "      · ", Text(one_line(detail)))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], numeric_from: int | None = None) -> None:
    """Columns from `numeric_from` on are aligned to the right."""
    columns = [
        Column(Text(heading), justify="left" if numeric_from is None or index < numeric_from else "right")
        for index, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    # A narrow terminal may wrap a row, but no ID or figure is cut short.
    Console(width=UNWRAPPED_WIDTH).print(table)


def _console() -> Console:
    """Lines are wrapped for a terminal only: in a file or a pipe, each stays whole for grep."""
    return Console(width=min(Console().width, READABLE_WIDTH) if sys.stdout.isatty() else UNWRAPPED_WIDTH)


def _labelled(text: str, label: str) -> Text:
    parts = (Text(one_line(label), "bold"), Text(one_line(text)))
    return Text(" ").join(part for part in parts if part)


def _hang(console: Console, marker: str, text: Text) -> None:
    for line in text.wrap(console, console.width - len(marker)):
        line.rstrip()
        console.print(Text(marker) + line, soft_wrap=True)
        marker = " " * len(marker)
