"""What a caller says that metrics mean, where their names mislead."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rootward.common.v1 import evidence_pb2
from rootward.errors import CallerError


class MetricHint(BaseModel):
    model_config = ConfigDict(frozen=True)

    match: str = Field(min_length=1)
    quantity: Literal[
        "", "latency", "errors", "success", "traffic", "cpu", "memory", "disk", "saturation", "up", "setting", "ignore"
    ] = ""
    unit: Literal["", "ns", "us", "ms", "s", "bytes", "percent", "ratio"] = ""
    type: Literal["", "counter", "gauge"] = ""
    bad: Literal["", "up", "down"] = ""


def checked_metric_hints(hints: Iterable[evidence_pb2.MetricHint]) -> tuple[MetricHint, ...]:
    try:
        return tuple(
            MetricHint(**{name: getattr(hint, name).strip().lower() for name in MetricHint.model_fields})
            for hint in hints
        )
    except ValidationError as error:
        fault = error.errors()[0]
        message = f"A metric hint's {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}."
        raise CallerError(message, field="sources.metric_hints") from error
