"""Mends an answer's form, never its substance (V4). What cannot be mended is left for validation to refuse."""

import re
from difflib import get_close_matches
from typing import Any

from consolidator_svc.problems import Fault, Problem
from consolidator_svc.schema import Schema

REFERENCE_FIELDS = ("evidence_refs", "hypothesis_id", "finding_id", "id")
# A schema asks for every field, but leaving these out is no slip.
OPTIONAL_LISTS = ("keep_notes", "queries")
_REFERENCE = re.compile(r"[EH]\d+|B[0-9a-f]{12}(?:\.\d+)?", re.IGNORECASE)
# How alike two names must be to pass for a misspelling. Where the real field is given too, it takes more.
LIKE_A_MISSING_FIELD, LIKE_A_GIVEN_FIELD = 0.7, 0.85
LONGEST_NAME = 64
_TYPES: dict[type, str] = {dict: "object", list: "array", str: "string"}


class Mender:
    """Walks an answer beside its schema. If it may not mend, it only names the fields that the schema lacks."""

    def __init__(self, *, may_mend: bool) -> None:
        self._may_mend = may_mend
        self.mended: list[str] = []
        self.problems: list[Problem] = []

    def walk(self, value: Any, schema: Schema, path: str = "", field: str = "") -> Any:
        options = [each for each in schema.get("anyOf", [schema]) if each["type"] == _TYPES.get(type(value))]
        if len(options) > 1:
            options = [each for each in options if _as_word(value.get("kind")) in each["properties"]["kind"]["enum"]]
        if not options:
            return value
        if isinstance(value, dict):
            return self._object(value, options[0]["properties"], f"{path}." if path else "")
        if isinstance(value, list):
            return [self.walk(item, options[0]["items"], f"{path}[{n}]", field) for n, item in enumerate(value)]
        spelt = value
        if _as_word(value) in options[0].get("enum", ()):
            spelt = _as_word(value)
        elif field in REFERENCE_FIELDS and _REFERENCE.fullmatch(value) and not path.startswith("questions"):
            spelt = value.capitalize()
        if spelt == value or not self._may_mend:
            return value
        self.mended.append(f"{path}: {value!r} was read as {spelt!r}.")
        return spelt

    def _object(self, given: dict[str, Any], fields: dict[str, Schema], prefix: str) -> dict[str, Any]:
        kept = {name: self.walk(given[name], fields[name], prefix + name, name) for name in fields if name in given}
        missing = [name for name in fields if given.get(name) is None]
        lists = [name for name in missing if fields[name].get("type") == "array" and name not in OPTIONAL_LISTS]
        for extra in (name for name in given if name not in fields):
            like = _misspelt(extra, missing, LIKE_A_MISSING_FIELD) or _misspelt(extra, [*fields], LIKE_A_GIVEN_FIELD)
            # A full list under another name may be the very one that seems left out.
            if not like and lists and isinstance(given[extra], list) and given[extra]:
                like = lists[0]
            if like or not self._may_mend:
                hint = f" Did you mean {like!r}?" if like else ""
                self.problems.append(Problem(Fault.SCHEMA, f"{prefix}{extra}: no such field.{hint}"))
            else:
                self.mended.append(f"{prefix}{extra}: no such field, so it was ignored.")
        for name in lists if self._may_mend else ():
            kept[name] = []
            self.mended.append(f"{prefix}{name}: left out, so it was read as [].")
        return kept


def _misspelt(name: str, fields: list[str], likeness: float) -> str:
    return next(iter(get_close_matches(name[:LONGEST_NAME].lower(), fields, 1, likeness)), "")


def _as_word(value: object) -> str:
    return re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else ""
