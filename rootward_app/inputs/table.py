"""A TOML table as people type it. Each complaint is one sentence that names the key, and may quote its value."""

import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from rootward.runtime.config_files import Section, faults, parse_toml
from rootward_app.inputs.text import read_text


class ForgivingSection(Section):
    """Keys may be in any letter case, with hyphens or spaces for underscores."""

    # A command that reads no such file should not wait for the validators to be built.
    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _with_plain_keys(cls, content: object) -> dict[str, object]:
        if not isinstance(content, dict):
            raise ValueError(f"expected a table with the keys {', '.join(cls.model_fields)}.")
        values = {}
        for spelling, value in content.items():
            if (key := plain_key(spelling)) not in cls.model_fields:
                raise ValueError(f"unknown key {spelling!r}. {_advice(key, cls.model_fields)}")
            if key in values:
                raise ValueError(f"{key} is given twice.")
            values[key] = value
        return values

    @staticmethod
    def complaint(error: ValidationError) -> str:
        return faults(error)[0][1]


def read_table(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path), may_quote=True)


def plain_key(spelling: str) -> str:
    return re.sub(r"[-\s]+", "_", spelling.strip().lower())


def must_be(expected: str) -> WrapValidator:
    """Complain in these words, in which {value} is what was given."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            raise ValueError(f"{info.field_name} must be {expected.format(value=value)}.") from error

    return WrapValidator(validate)


def named(name: Callable[[Any], str]) -> WrapValidator:
    """Begin a complaint about an inner table with its name, which is made from its index or key."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            index = next(iter(error.errors()[0]["loc"]), None)
            raise ValueError(f"{name(index)}: {ForgivingSection.complaint(error)}") from error

    return WrapValidator(validate)


def _advice(key: str, known_keys: Collection[str]) -> str:
    if close := get_close_matches(key, known_keys, n=1, cutoff=0.7):
        return f"Did you mean {close[0]!r}?"
    return f"The keys are: {', '.join(known_keys)}."


Text = Annotated[
    str,
    # A ticket number or an abbreviated hash is often typed without quotes.
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    AfterValidator(lambda text: text.strip()),
    must_be("text in quotes, not {value}"),
]
# One entry alone may be written without the list, as in [key] for [[key]].
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
