"""The formats and field names of logs: those in formats.toml, after any that the operator adds."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Literal, Self

from pydantic import model_validator

from evidence_svc.sources.files.logs.patterns import STAMP, expanded, without_groups
from evidence_svc.sources.files.vocabulary import MILLISECONDS_PER_UNIT, spellings, squeeze
from rootward.runtime.config_files import Section

Level = Literal["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"]
Role = Literal[
    "time", "level", "message", "failure", "service", "component", "pod", "instance", "container", "host", "trace_id",
    "span_id", "fields", "status", "method", "path", "request", "duration", "upstream", "upstream_status", "user_agent",
]  # fmt: skip
# No format needs more of a line than this to be recognised, which bounds the time that any line can take.
MATCHED_CHARACTERS = 8192


class LogFormat(Section):
    """A layout of text, known by its `pattern`, or of records, known by the fields that it `has`."""

    name: str
    sample: str
    pattern: str = ""
    has: list[str] = []
    # The headings of a CSV file that has none, and whose first line matches `proof`.
    columns: list[str] = []
    fields: dict[str, str] = {}
    levels: dict[str, Level] = {}
    level: Level | None = None
    details: str = ""
    proof: str = ""
    envelope: bool = False
    splits: bool = False
    block: bool = False
    last_resort: bool = False

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        if bool(self.pattern) == bool(self.has):
            raise ValueError("give either pattern or has")
        return self

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(expanded(self.pattern), re.ASCII)

    @cached_property
    def details_regex(self) -> re.Pattern[str]:
        return re.compile(expanded(self.details), re.ASCII)

    def is_proved_by(self, lines: Iterable[str]) -> bool:
        return any(map(re.compile(expanded(self.proof), re.ASCII).match, lines))


class OperatorsFormat(LogFormat):
    @model_validator(mode="after")
    def _fits_its_sample(self) -> Self:
        try:
            is_read = self.regex.match(self.sample.partition("\n")[0]) and self.details_regex
            self.is_proved_by([])
            Chooser([], [self])
        except re.error as error:
            raise ValueError(f"its pattern cannot be read: {error}") from error
        if not is_read or not all(name.rpartition(".")[2] in f"{self.sample}{self.columns}" for name in self.has):
            raise ValueError("its sample does not fit it")
        return self


ANY_RECORD = LogFormat(name="records", sample="{}", has=[""])


class Chooser:
    """Finds the first format that fits a text in one search, in which a leading time is read only once."""

    def __init__(self, formats: Sequence[LogFormat], first: Sequence[LogFormat]) -> None:
        stamped = [each for each in formats if each.pattern.startswith(STAMP)]
        last = [each for each in formats if each.last_resort]
        others = [*first, *(each for each in formats if each not in stamped and each not in last)]
        self._formats = [*others, *stamped, *last]

        def choices(formats: Sequence[LogFormat], skip: int = 0) -> str:
            return "|".join(f"(?:{without_groups(expanded(each.pattern[skip:]))})()" for each in formats) or "(?!)"

        stamp = without_groups(expanded(STAMP))
        whole = f"{choices(others)}|(?>{stamp})(?:{choices(stamped, len(STAMP))})|{choices(last)}"
        self._match = re.compile(whole, re.ASCII).match

    def choose(self, text: str) -> LogFormat | None:
        found = self._match(text, 0, MATCHED_CHARACTERS)
        return self._formats[found.lastindex - 1] if found and found.lastindex else None


class Catalogue:
    def __init__(self, formats: Sequence[LogFormat] = (), fields: Mapping[Role, Sequence[str]] | None = None) -> None:
        """`formats` and `fields` are the operator's."""
        known = tomllib.loads(files(__package__).joinpath("formats.toml").read_text(encoding="utf-8"))
        self._given = (formats, fields)
        self.fingerprint = ascii(self._given)
        self.own_patterns = [each for each in formats if each.pattern]
        self.built_in = [LogFormat(**each) for each in known["formats"]]
        self._records = [each for each in (*formats, *self.built_in) if each.has]
        self.levels = {word: level for level, words in known["levels"].items() for word in words.split()}
        self._units = {squeeze(name): unit for unit, names in known["units"].items() for name in names.split()}
        self._roles: dict[str, tuple[str, int]] = {}
        for role, names in [*(fields or {}).items(), *((role, text.split()) for role, text in known["fields"].items())]:
            for name in names:
                self._roles.setdefault(squeeze(name), (role, len(self._roles)))
        durations = "|".join(name for name, (role, _) in self._roles.items() if role == "duration")
        self._duration_with_unit = re.compile(f"({durations})(?:in)?({'|'.join(MILLISECONDS_PER_UNIT)})")
        self.role = lru_cache(maxsize=8192)(self._role)
        self._chooser = lru_cache(maxsize=32)(self._new_chooser)

    def __reduce__(self) -> tuple[object, ...]:
        """Its caches cannot be pickled."""
        return Catalogue, self._given

    def chooser(self, lines: Sequence[str], *, last_resort: bool = False, first: str = "") -> Chooser:
        """For a text that opens with these lines. `first` is a pattern to try before all others."""
        unproved = (
            each.pattern
            for each in (*self.own_patterns, *self.built_in)
            if (each.pattern and each.proof and not each.is_proved_by(lines)) or (each.last_resort and not last_resort)
        )
        return self._chooser(frozenset(unproved), first)

    def _new_chooser(self, unproved: frozenset[str], first: str) -> Chooser:
        hinted = [LogFormat(name="a plain log", sample="", pattern=first, envelope=True)] if first else []
        own = [each for each in self.own_patterns if each.pattern not in unproved]
        return Chooser([each for each in self.built_in if each.pattern and each.pattern not in unproved], hinted + own)

    def headings(self, first_line: str) -> list[str]:
        return next((each.columns for each in self._records if each.columns and each.is_proved_by([first_line])), [])

    def record_format(self, names: Iterable[str]) -> LogFormat:
        held = set(names)
        return next((each for each in self._records if held.issuperset(each.has)), ANY_RECORD)

    def _role(self, name: str) -> tuple[str, tuple[int, int], float | None] | None:
        """What a field is for, how well its name fits (lower is better), and a duration's milliseconds per unit."""
        for prefixes, spelling in enumerate(spellings(name)):
            unit = self._units.get(spelling, "")
            if stated := self._duration_with_unit.fullmatch(spelling):
                spelling, unit = stated.groups()
            if spelling in self._roles:
                role, rank = self._roles[spelling]
                return role, (rank, prefixes), MILLISECONDS_PER_UNIT.get(unit)
        return None


@cache
def built_in_catalogue() -> Catalogue:
    return Catalogue()
