"""Reads a policy file. Its keys and types come from the Policy message; the server checks the ranges."""

from pathlib import Path

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import ParseDict, ParseError

from rootward.common.v1.policy_pb2 import Policy
from rootward_app.inputs import bundled
from rootward_app.inputs.table import TomlTable

FIELDS = Policy.DESCRIPTOR.fields_by_name
EXPECTED = {
    FieldDescriptor.TYPE_BOOL: "true or false",
    FieldDescriptor.TYPE_DOUBLE: "a number, such as 0.50",
    FieldDescriptor.TYPE_INT32: "a whole number of at most nine digits",
    FieldDescriptor.TYPE_INT64: "a whole number",
    FieldDescriptor.TYPE_MESSAGE: 'a table of name = "text"',
}
TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def read_policy(path: Path | None) -> Policy:
    policy = Policy()
    if path is None:
        return policy
    if str(path) in bundled.POLICIES and not path.is_file():
        path = bundled.policy_file(str(path))
    table = TomlTable.from_file(path, list(FIELDS))
    for key, value in table.values.items():
        kind = FIELDS[key].type
        complaint = f"{key} must be {EXPECTED[kind]}, not {value!r}."
        if kind == FieldDescriptor.TYPE_BOOL:
            value = TRUTHS.get(str(value).lower(), value)
        elif isinstance(value, bool):
            raise table.error(complaint)
        try:
            ParseDict({key: value}, policy)
        except ParseError as error:
            raise table.error(complaint) from error
    return policy
