"""Takes structured lines apart, and says what each of their fields is for."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from evidence_svc.sources.files.logs.formats import Catalogue, LogFormat

Fields = dict[str, Any]

REQUEST_ROLES = ("status", "method", "path", "request", "duration", "upstream", "upstream_status", "user_agent")
# Only a format can give a field one of these.
_FORMAT_ROLES = ("priority", "partial", "pairs", "clock", "template")
_VALUE = r'"(?>(?:[^"\\]|\\.)*)"|[^\s"]*+'
_PAIR = re.compile(rf"(?<![\w.@/-])([\w.@/-]++)=({_VALUE})")
_LOGFMT = re.compile(rf"(?:[\w.@/-]++=(?:{_VALUE}) ++){{2}}[\w.@/-]++=|(?:[\w.@/-]++=(?:{_VALUE})(?: ++|$)){{2}}$")
_NEEDS_QUOTES = re.compile(r"""[\s"'`\\,;&<>)\]}]""")
_decode = json.JSONDecoder(strict=False).decode


def json_fields(text: str) -> Fields | None:
    try:
        return flattened(_decode(text.rstrip(", "))) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def flattened(record: Fields) -> Fields:
    """Nested fields get dotted names. Search tools and Go's HTTP headers put single values in lists."""
    flat: Fields = {}
    for key, value in record.items():
        if type(value) is dict:
            flat.update({f"{key}.{name}": inner for name, inner in flattened(value).items()})
        else:
            flat[key] = value[0] if type(value) is list and len(value) == 1 and type(value[0]) is not dict else value
    return flat


def is_logfmt(text: str) -> bool:
    return _LOGFMT.match(text) is not None


def logfmt_fields(text: str) -> Fields:
    """What is no pair is kept as `rest`, with the pair before it: `auth=Bearer abc` must still be seen for a secret."""
    pieces = _PAIR.split(text)
    fields = {
        key: _unquoted(value) if value[:1] == '"' else value
        for key, value in zip(pieces[1::3], pieces[2::3], strict=True)
    }
    if "".join(pieces[::3]).strip():
        further = (
            f"{pieces[at - 2]}={pieces[at - 1]}{pieces[at]}" for at in range(3, len(pieces), 3) if pieces[at].strip()
        )
        fields["rest"] = " ".join([pieces[0], *further]).strip()
    return fields


def _unquoted(value: str) -> Any:
    try:
        return _decode(value) if "\\" in value else value[1:-1]
    except ValueError:
        return value[1:-1]


def as_text(value: object) -> str:
    return value if type(value) is str else json.dumps(value, ensure_ascii=False, default=str)


def as_logfmt(fields: Mapping[str, object]) -> str:
    texts = ((key, as_text(value)) for key, value in fields.items())
    return " ".join(
        f"{key}={json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text}" for key, text in texts
    )


@dataclass
class Plan:
    """What to make of records that have the same fields. Where several fit one role, the best comes first."""

    format: LogFormat
    # Each field, its role or None, and its name as an attribute.
    steps: list[tuple[str, str | None, str]] = field(default_factory=list)
    # The attributes that describe a request, by role, with a duration's milliseconds per unit.
    request: dict[str, list[tuple[str, float | None]]] = field(default_factory=dict)
    roles: set[str] = field(default_factory=set)

    @property
    def is_of_requests(self) -> bool:
        return "status" in self.roles and not self.roles.isdisjoint(("method", "path", "request"))


def plan_for(catalogue: Catalogue, keys: Iterable[str], layout: LogFormat) -> Plan:
    plan = Plan(layout)
    declared = list(layout.fields)
    ranked = []
    for key in keys:
        name = layout.fields.get(key, key)
        role, rank, unit = catalogue.role(name) or (None, (10**6, 0), None)
        if name in _FORMAT_ROLES and (layout.pattern or key in declared):
            role = name
        if key in declared:
            rank = (declared.index(key) - len(declared), 0)
        ranked.append((rank, key, role, key if role else name.removeprefix("attributes."), unit))
    for _, key, role, attribute, unit in sorted(ranked, key=lambda each: each[0]):
        if role in REQUEST_ROLES:
            plan.request.setdefault(role, []).append((attribute, unit))
        if role:
            plan.roles.add(role)
        plan.steps.append((key, None if role in REQUEST_ROLES else role, attribute))
    return plan
