"""The indented `Key: value` outline that `kubectl describe` prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evidence_svc.sources.kubernetes.notation import given

MAX_DEPTH = 12


@dataclass
class Entry:
    text: str = ""
    children: list["Entry"] = field(default_factory=list)

    @property
    def key(self) -> str:
        return self.text.partition(":")[0]

    @property
    def value(self) -> str:
        return given(self.raw_value)

    @property
    def raw_value(self) -> str:
        return self.text.partition(":")[2].strip()

    @property
    def values(self) -> list[str]:
        """The value, and the lines that carry it on."""
        return list(filter(None, [self.value, *(entry.text for entry in self.descendants())]))

    @property
    def rows(self) -> list[list[str]]:
        """The cells of a table under this key, without its header."""
        lines = [entry.text for entry in self.descendants() if not entry.text.startswith("--")]
        return [re.split(r" {2,}", line) for line in lines[1:]]

    def descendants(self) -> Iterator["Entry"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def __getitem__(self, key: str) -> "Entry":
        """An empty entry, which is false, if there is none."""
        start = f"{key}:"
        return next((child for child in self.children if child.text.startswith(start)), Entry())

    def __bool__(self) -> bool:
        return bool(self.text)


def outline(text: str) -> Entry:
    root = Entry(text)
    open_entries = [(-1, root)]
    for line in text.splitlines():
        if content := line.strip():
            indent = len(line) - len(line.lstrip())
            while open_entries[-1][0] >= indent or len(open_entries) > MAX_DEPTH:
                open_entries.pop()
            entry = Entry(content)
            open_entries[-1][1].children.append(entry)
            open_entries.append((indent, entry))
    return root
