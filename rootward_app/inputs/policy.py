"""Reads a policy file. Its keys and types come from the Policy message; the server checks the ranges."""

from pathlib import Path
from typing import Annotated, Any

from google.protobuf.descriptor import FieldDescriptor
from pydantic import BeforeValidator, Field, create_model

from rootward.common.v1.policy_pb2 import Policy
from rootward_app.inputs import bundled
from rootward_app.inputs.table import ForgivingSection, must_be, read_table


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it would be read as 0 or 1")
    return float(value) if isinstance(value, str) else value


Number = BeforeValidator(_number)
TYPES: dict[int, Any] = {
    FieldDescriptor.TYPE_BOOL: Annotated[bool, must_be("true or false, not {value!r}")],
    FieldDescriptor.TYPE_DOUBLE: Annotated[float, Number, must_be("a number, such as 0.50, not {value!r}")],
    FieldDescriptor.TYPE_INT32: Annotated[
        int, Field(ge=-(2**31), lt=2**31), Number, must_be("a whole number of at most nine digits, not {value!r}")
    ],
    FieldDescriptor.TYPE_INT64: Annotated[
        int, Field(ge=-(2**63), lt=2**63), Number, must_be("a whole number, not {value!r}")
    ],
    FieldDescriptor.TYPE_MESSAGE: Annotated[dict[str, str], must_be('a table of name = "text", not {value!r}')],
}
KEYS: dict[str, Any] = {field.name: (TYPES[field.type], None) for field in Policy.DESCRIPTOR.fields}
PolicyFile = create_model("PolicyFile", __base__=ForgivingSection, **KEYS)


def read_policy(path: Path | None) -> Policy:
    if path is None:
        return Policy()
    if str(path) in bundled.POLICIES and not path.is_file():
        path = bundled.policy_file(str(path))
    return Policy(**PolicyFile.checked(read_table(path), f"{path}:").model_dump(exclude_unset=True))
