"""The keys of incident.toml. The evidence service checks the values of the hints."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from google.protobuf.descriptor import Descriptor
from pydantic import BeforeValidator, create_model, model_validator

from rootward.common.v1.evidence_pb2 import ColumnNames, FileHint, MetricHint
from rootward_app.inputs.table import ForgivingSection, OneOrMore, Text, named


def _keys_of(message: Descriptor, **tables: Any) -> Any:
    """Each of the message's fields is text, but for those in `tables`."""
    keys: dict[str, Any] = {key: (tables.get(key, Text), None) for key in message.fields_by_name}
    return create_model(message.name, __base__=ForgivingSection, **keys)


MetricKeys: Any = _keys_of(MetricHint.DESCRIPTOR)
FileKeys: Any = _keys_of(
    FileHint.DESCRIPTOR, columns=Annotated[_keys_of(ColumnNames.DESCRIPTOR), named(lambda _: "columns")]
)


class HypothesisKeys(ForgivingSection):
    id: Text = ""
    statement: Text = ""
    component: Text = ""

    @model_validator(mode="after")
    def _has_a_statement(self) -> Self:
        if not self.statement:
            raise ValueError("statement is missing.")
        return self


Hypothesis = Annotated[
    HypothesisKeys, BeforeValidator(lambda entry: {"statement": entry} if isinstance(entry, str) else entry)
]
# Text, a number or one of TOML's own times. It is read once the zone is known.
Time = Annotated[str, BeforeValidator(lambda value: str(value).strip())]


class IncidentKeys(ForgivingSection):
    title: Text = ""
    description: Text = ""
    timezone: Text = ""
    revision: Text = ""
    good_revision: Text = ""
    failure_output: Text = ""
    start: Time = ""
    end: Time = ""
    repo: Text = ""
    hypotheses: Annotated[Sequence[Hypothesis], named(lambda index: f"hypothesis {index + 1}"), OneOrMore] = ()
    files: Annotated[Sequence[FileKeys], named(lambda index: f"[[files]] table {index + 1}"), OneOrMore] = ()
    metrics: Annotated[Sequence[MetricKeys], named(lambda index: f"[[metrics]] table {index + 1}"), OneOrMore] = ()
