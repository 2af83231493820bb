"""A TOML table as people type it. Each complaint names the file and the key."""

import re
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any, Self

from rootward.errors import CallerError
from rootward.words import clipped

MAX_FILE_BYTES = 2_000_000


class TomlTable:
    """Keys may be in any letter case, with hyphens or spaces for underscores. Unknown keys are errors."""

    def __init__(self, content: object, known_keys: Collection[str], place: str) -> None:
        self.place = place
        self.values: dict[str, Any] = {}
        if not isinstance(content, Mapping):
            raise self.error(f"expected a table with the keys {', '.join(known_keys)}.")
        for spelling, value in content.items():
            key = re.sub(r"[-\s]+", "_", spelling.strip().lower())
            if key not in known_keys:
                raise self.error(f"unknown key {spelling!r}. {_advice(key, known_keys)}")
            if key in self.values:
                raise self.error(f"{key} is given twice.")
            self.values[key] = value

    @classmethod
    def from_file(cls, path: Path, known_keys: Collection[str]) -> Self:
        text = read_text(path)
        try:
            return cls(tomllib.loads(text), known_keys, str(path))
        except tomllib.TOMLDecodeError as error:
            raise CallerError(f"{path} is not valid TOML: {error}.{_line_at_fault(text, error)}") from error

    def text(self, key: str) -> str:
        value = self.values.get(key, "")
        # A ticket number or an abbreviated hash is often typed without quotes.
        if type(value) not in (str, int):
            raise self.error(f"{key} must be text in quotes, not {value}.")
        return str(value).strip()

    def entries(self, key: str) -> list[object]:
        """Return a list's entries. One alone may be written without the list, as in [key] for [[key]]."""
        value = self.values.get(key, [])
        return value if isinstance(value, list) else [value]

    def tables(self, key: str, known_keys: Collection[str]) -> list["TomlTable"]:
        return [
            TomlTable(entry, known_keys, f"{self.place}, [[{key}]] table {number}")
            for number, entry in enumerate(self.entries(key), start=1)
        ]

    def error(self, complaint: str) -> CallerError:
        return CallerError(f"{self.place}: {complaint}" if self.place else complaint)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise CallerError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes.")
        return TextIOWrapper(BytesIO(content), "utf-8-sig").read()
    except OSError as error:
        raise CallerError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CallerError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def _advice(key: str, known_keys: Collection[str]) -> str:
    if close := get_close_matches(key, known_keys, n=1, cutoff=0.7):
        return f"Did you mean {close[0]!r}?"
    return f"The keys are: {', '.join(known_keys)}."


def _line_at_fault(text: str, error: tomllib.TOMLDecodeError) -> str:
    found = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1] if found else text.rstrip().rpartition("\n")[2]
    return f"\n  {clipped(line.strip(), 120)}\n{_rule_broken(line)}"


def _rule_broken(line: str) -> str:
    if unseen := re.search(r"[^\S \t]|[\u200b-\u200d\u2060\ufeff]", line):
        return f"The line holds an invisible character, U+{ord(unseen[0]):04X}. Type it again with plain spaces."
    if line.lstrip().startswith("```"):
        return "Remove the lines of backticks: they belong to the page that this was copied from."
    if "\\" in line:
        return "Text with backslashes goes in single quotes, as in key = 'a\\b'."
    return 'Write key = "text", in straight quotes. Times go in quotes too; true and false are in lower case.'
