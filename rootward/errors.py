"""Errors by whose fault they are, and their form on the wire."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Self, TypeVar

import grpc
from google.protobuf.any_pb2 import Any
from google.protobuf.message import Message
from google.rpc import status_pb2

from rootward.common.v1 import error_pb2 as reasons
from rootward.common.v1.error_pb2 import ErrorDetail, ErrorReason

Detail = TypeVar("Detail", bound=Message)

CODES = {
    reasons.ERROR_REASON_UNSPECIFIED: grpc.StatusCode.UNKNOWN,
    reasons.ERROR_REASON_INVALID_REQUEST: grpc.StatusCode.INVALID_ARGUMENT,
    reasons.ERROR_REASON_NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    reasons.ERROR_REASON_ID_REUSED: grpc.StatusCode.ALREADY_EXISTS,
    reasons.ERROR_REASON_WRONG_STATE: grpc.StatusCode.FAILED_PRECONDITION,
    reasons.ERROR_REASON_UNUSABLE_EVIDENCE: grpc.StatusCode.INVALID_ARGUMENT,
    reasons.ERROR_REASON_BAD_PACKAGE: grpc.StatusCode.INVALID_ARGUMENT,
    reasons.ERROR_REASON_NOT_ALLOWED: grpc.StatusCode.PERMISSION_DENIED,
    reasons.ERROR_REASON_OUTAGE: grpc.StatusCode.UNAVAILABLE,
    reasons.ERROR_REASON_PROVIDER_REFUSED: grpc.StatusCode.FAILED_PRECONDITION,
    reasons.ERROR_REASON_SPEND_LIMIT: grpc.StatusCode.RESOURCE_EXHAUSTED,
    reasons.ERROR_REASON_BUDGET_EXHAUSTED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    reasons.ERROR_REASON_OVERLOADED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    reasons.ERROR_REASON_UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
}
UNANSWERED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.RESOURCE_EXHAUSTED)
STATUS_KEY = "grpc-status-details-bin"
# A status travels in headers, twice, and peers drop headers past 8 KB.
MAX_MESSAGE_BYTES = 1200


class RootwardError(Exception):
    """A failure that is meant to be shown: its text names the cause."""

    default_reason = reasons.ERROR_REASON_UNSPECIFIED

    def __init__(
        self,
        message: str,
        *,
        reason: ErrorReason.ValueType | None = None,
        field: str = "",
        dependency: str = "",
        retry_after: timedelta | None = None,
        attachments: Sequence[Message] = (),
    ) -> None:
        super().__init__(message)
        self.reason = self.default_reason if reason is None else reason
        self.field = field
        self.dependency = dependency
        self.retry_after = retry_after
        self.attachments = [_packed(attachment) for attachment in attachments]

    def attach(self, detail: Message) -> Self:
        self.attachments.append(_packed(detail))
        return self

    def attachment(self, kind: type[Detail]) -> Detail | None:
        """Return the error detail of this type, if the server sent one."""
        return _unpacked(self.attachments, kind)

    def to_status(self) -> status_pb2.Status:
        detail = ErrorDetail(reason=self.reason, field=_fitted(self.field), dependency=self.dependency)
        if self.retry_after is not None:
            detail.retry_after.FromTimedelta(self.retry_after)
        return status_pb2.Status(
            code=CODES[self.reason].value[0], message=_fitted(str(self)), details=[_packed(detail), *self.attachments]
        )


class CallerError(RootwardError):
    """The request or its input is wrong. Sending it again will not help."""

    default_reason = reasons.ERROR_REASON_INVALID_REQUEST


class ModelError(RootwardError):
    """The model provider refused the call: key, quota, model name or prompt size."""

    default_reason = reasons.ERROR_REASON_PROVIDER_REFUSED


class LimitError(RootwardError):
    """A budget, a spend limit or a concurrency limit stopped the call."""

    default_reason = reasons.ERROR_REASON_SPEND_LIMIT


class OutageError(RootwardError):
    """A dependency is down. The same request may work later."""

    default_reason = reasons.ERROR_REASON_OUTAGE


class UnansweredError(OutageError):
    """No handler answered: the connection failed, or the server was full. Another replica may answer."""


KINDS: dict[int, type[RootwardError]] = {
    reasons.ERROR_REASON_OUTAGE: OutageError,
    reasons.ERROR_REASON_PROVIDER_REFUSED: ModelError,
    reasons.ERROR_REASON_SPEND_LIMIT: LimitError,
    reasons.ERROR_REASON_BUDGET_EXHAUSTED: LimitError,
    reasons.ERROR_REASON_OVERLOADED: LimitError,
}


@contextmanager
def calling(dependency: str) -> Iterator[None]:
    """Turn a failed RPC back into the error that the server raised."""
    try:
        yield
    except grpc.aio.AioRpcError as failure:
        raise _from_rpc(failure, dependency) from failure


def _from_rpc(failure: grpc.aio.AioRpcError, dependency: str) -> RootwardError:
    serialized = (failure.trailing_metadata() or grpc.aio.Metadata()).get(STATUS_KEY)
    status = status_pb2.Status.FromString(serialized if isinstance(serialized, bytes) else b"")
    detail = _unpacked(status.details, ErrorDetail)
    if detail is None and failure.code() == grpc.StatusCode.UNIMPLEMENTED:
        return OutageError(
            f"The address given for the {dependency} is that of another service, or of a version without this call.",
            dependency=dependency,
        )
    if detail is None:
        kind = UnansweredError if failure.code() in UNANSWERED else OutageError
        return kind(
            f"The {dependency} did not answer ({failure.code().name}): {failure.details()}", dependency=dependency
        )
    return KINDS.get(detail.reason, CallerError)(
        status.message,
        reason=detail.reason,
        field=detail.field,
        dependency=detail.dependency,
        retry_after=detail.retry_after.ToTimedelta() if detail.HasField("retry_after") else None,
        attachments=[packed for packed in status.details if not packed.Is(ErrorDetail.DESCRIPTOR)],
    )


def _fitted(text: str) -> str:
    return text.encode(errors="replace")[:MAX_MESSAGE_BYTES].decode(errors="ignore")


def _packed(detail: Message) -> Any:
    if isinstance(detail, Any):
        return detail
    packed = Any()
    packed.Pack(detail)
    return packed


def _unpacked(details: Sequence[Any], kind: type[Detail]) -> Detail | None:
    detail = kind()
    return detail if any(packed.Unpack(detail) for packed in details) else None
