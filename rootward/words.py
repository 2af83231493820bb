"""Enum values as the words that prompts, answers and reports use: ROLE_SHORT_STEP is "short_step"."""

from typing import Generic, Protocol, TypeVar

from rootward.common.v1 import answer_pb2, hypothesis_pb2, test_pb2
from rootward.investigation.v1 import case_pb2

# The ID of every case's first evidence (C1).
OVERVIEW = "E1"
# The built-in analyst, as a model's name.
ANALYST = "analyst:rules"

Value = TypeVar("Value", bound=int)


class ProtoEnum(Protocol[Value]):
    def items(self) -> list[tuple[str, Value]]: ...


class Words(Generic[Value]):
    def __init__(self, enum: ProtoEnum[Value]) -> None:
        (unspecified, _), *members = enum.items()
        prefix = unspecified.removesuffix("UNSPECIFIED")
        self.values = {name.removeprefix(prefix).lower(): value for name, value in members}
        self._words = {value: word for word, value in self.values.items()}

    def word(self, value: Value) -> str:
        """Return the value's word, or "" if it is unspecified."""
        return self._words.get(value, "")

    def value(self, word: str) -> Value:
        return self.values[word]


ALTERNATIVE = Words(answer_pb2.AlternativeAssessment)
CASE_STATE = Words(case_pb2.CaseState)
CONFIDENCE = Words(hypothesis_pb2.Confidence)
DIRECTION = Words(hypothesis_pb2.Direction)
DISPOSITION = Words(hypothesis_pb2.Disposition)
NEXT_KIND = Words(answer_pb2.NextKind)
ROLE = Words(answer_pb2.Role)
TEST_STATE = Words(test_pb2.TestState)
VERDICT = Words(answer_pb2.Verdict)


def clipped(text: str, length: int) -> str:
    """Return at most `length` characters, ending in an ellipsis if some were cut."""
    return text if len(text) <= length else text[: length - 1] + "…"


# Stands in for a brief's next question where the model gave none (K5).
STOCK_QUESTION = "Which observation would best confirm or refute this hypothesis?"
