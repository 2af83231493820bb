"""Compares a case with what a story says of it."""

import re

from google.protobuf.json_format import MessageToDict

ENUM = re.compile(r"(?:CASE_STATE|CONFIDENCE|DIRECTION|DISPOSITION|NEXT_KIND|ORIGIN|ROLE|TEST_STATE|VERDICT)_([A-Z_]+)")


def as_told(case):
    """Return the case's JSON, with each hypothesis under its ID and its brief and account folded in."""
    told = _in_words(MessageToDict(case, preserving_proto_field_name=True, always_print_fields_with_no_presence=True))
    for hypothesis in told["hypotheses"]:
        parts = hypothesis["brief"]["findings"]
        findings = [f"{' '.join([part['direction'], *part['evidence_refs']])}: {part['text']}" for part in parts]
        told[hypothesis["id"]] = hypothesis | hypothesis["brief"] | hypothesis["account"]
        told[hypothesis["id"]] |= {"findings": findings, "parts": parts}
        if hypothesis["disposition"] == "unspecified":
            told[hypothesis["id"]]["disposition"] = "active"
    return told


def check(actual, expected, path="case"):
    """A mapping names some keys, a list gives every item or just their number, and "~x" is a regular expression."""
    if isinstance(expected, dict):
        assert isinstance(actual, dict), f"{path} is {actual!r}"
        for key, value in expected.items():
            check(actual.get(key), value, f"{path}.{key}")
    elif isinstance(actual, list) and isinstance(expected, list):
        assert len(actual) == len(expected), f"{path} is {actual!r}"
        for index, (item, wanted) in enumerate(zip(actual, expected, strict=True)):
            check(item, wanted, f"{path}[{index}]")
    elif isinstance(expected, str) and expected.startswith("~"):
        assert re.search(expected[1:], str(actual)), f"{path} is {actual!r}"
    else:
        assert (len(actual) if isinstance(actual, list) else actual) == expected, f"{path} is {actual!r}"


def _in_words(value):
    if isinstance(value, dict):
        return {key: _in_words(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_words(item) for item in value]
    return match[1].lower() if isinstance(value, str) and (match := ENUM.fullmatch(value)) else value
