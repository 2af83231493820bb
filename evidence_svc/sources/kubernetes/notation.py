"""How kubectl writes ages, times, labels and selectors."""

import re
from datetime import datetime

from evidence_svc.store.kubernetes.parts import Labels, Requirement, Selector

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
_ACCESS_MODES = {"RWO": "ReadWriteOnce", "ROX": "ReadOnlyMany", "RWX": "ReadWriteMany", "RWOP": "ReadWriteOncePod"}
_REQUIREMENT = re.compile(r"(!?)([\w./-]+)(?: (in|notin) \(([^)]*)\)|(!?=)([\w.-]*))?")
AGE = r"(?:\d{1,6}[smhdy]){1,3}"


def given(text: str) -> str:
    """Empty for `<none>`, `<unset>` and their like."""
    return "" if text.startswith("<") else text


def seconds(age: str) -> float | None:
    found = re.match(AGE, age)
    return sum(int(n) * _SECONDS[unit] for n, unit in re.findall(r"(\d+)(\w)", found[0])) if found else None


def moment(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%a, %d %b %Y %H:%M:%S %z")
    except ValueError:
        return None


def number(text: str) -> int | None:
    found = re.match(r"-?\d{1,9}", text)
    return int(found[0]) if found else None


def labels(*lines: str) -> Labels:
    pairs = (pair.strip().partition("=") for line in lines for pair in given(line).split(","))
    return {key: value for key, _, value in pairs if key}


def selector(text: str) -> Selector:
    equal, others = {}, []
    for negated, key, among, values, sign, value in _REQUIREMENT.findall(given(text)):
        if sign == "=":
            equal[key] = value
        elif sign or among:
            operator = "In" if among == "in" else "NotIn"
            others.append(Requirement(key=key, operator=operator, values=(values or value).split(",")))
        else:
            others.append(Requirement(key=key, operator="DoesNotExist" if negated else "Exists"))
    return Selector(match_labels=equal, match_expressions=others)


def access_modes(text: str) -> list[str] | None:
    return [_ACCESS_MODES[mode] for mode in text.split(",") if mode in _ACCESS_MODES] or None
