"""Renders a document as Markdown in which no quoted text can become a link, an image, a tag or a heading."""

import re
from collections.abc import Iterable

from rootward.report.document import Block, Heading, Items, Paragraph, Title, Verbatim
from rootward.report.inert import inert, one_line
from rootward.report.phrases import QUOTED_NAME

_MARKUP = re.compile(
    r"[\\`*\[\]<|~$#]"
    r"|&(?=\w+;)"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is no markup, and names are full of them.
    r"|^[-+>=]|^\d+[.)](?= |$)"
)
# Trackers link addresses and notify @names whatever is escaped, but not inside a code span.
_LINKED = re.compile(r"((?:[a-z][a-z0-9+.-]{0,30}://|www\.|[\w.+-]{0,64}@)[^\s`]*[\w/])", re.IGNORECASE)


def markdown(document: Iterable[Block]) -> str:
    return "\n\n".join(_rendered(block) for block in document) + "\n"


def _rendered(block: Block) -> str:
    match block:
        case Title(text):
            return f"# {_escaped(text)}"
        case Heading(text):
            return f"## {_escaped(text)}"
        case Paragraph(text, label):
            return _labelled(text, label)
        case Verbatim(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}text\n{inert(text).rstrip()}\n{fence}"
        case Items(items, numbered):
            lines = []
            for number, item in enumerate(items, start=1):
                marker = f"{number}. " if numbered else "- "
                lines.append(marker + _labelled(item.text, item.label))
                lines += [f"{' ' * len(marker)}- {_escaped(detail)}" for detail in item.details]
            return "\n".join(lines)


def _labelled(text: str, label: str) -> str:
    return f"**{_escaped(label)}** {_escaped(text)}".rstrip() if label.strip() else _escaped(text)


def _escaped(text: str) -> str:
    pieces = QUOTED_NAME.split(one_line(text))
    return "".join(f"`{piece}`" if index % 2 else _unlinked(piece) for index, piece in enumerate(pieces))


def _unlinked(text: str) -> str:
    pieces = _LINKED.split(text)
    return "".join(
        f"`{piece}`" if index % 2 else _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", piece)
        for index, piece in enumerate(pieces)
    )
