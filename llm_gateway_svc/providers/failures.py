"""What HTTP failures mean, whichever SDK met them."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Annotated

import aiohttp
import httpx2
from pydantic import BeforeValidator, Field

from llm_gateway_svc.attempts import Outcome, Tokens
from llm_gateway_svc.providers.contract import Result

CONNECT_SECONDS = 10
# The profile limits the calls, so the pool need not. Servers often close an idle connection after 5 s, and a request
# that met the close would be entered as lost.
IDLE_SECONDS = 4
POOL = httpx2.Limits(max_connections=0, keepalive_expiry=IDLE_SECONDS)

# A count in a reply. Providers write null for those that they do not keep.
Count = Annotated[int, BeforeValidator(lambda count: count or 0), Field(ge=0, le=100_000_000)]


def status_failure(
    status: int, message: str, *, wait: float | None, out_of_quota: bool = False, tokens: Tokens | None = None
) -> Result:
    text = f"HTTP {status}: {message}"
    if status in (504, 524) and tokens is None:
        # A proxy gave up waiting, while the model may have gone on.
        return Result(Outcome.LOST, text, None, wait)
    if out_of_quota or (status == 402 and wait is None):
        outcome = Outcome.OUT_OF_QUOTA
    elif status in (402, 429):
        outcome = Outcome.RATE_LIMITED
    elif status in (408, 409) or (status >= 500 and status != 501):
        outcome = Outcome.UNAVAILABLE
    else:
        outcome = Outcome.REJECTED
    return Result(outcome, text, tokens or Tokens(), wait)


def connection_failure(error: BaseException) -> Result:
    """Only a request that never left is known to be free."""
    while True:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return Result(Outcome.UNAVAILABLE, str(error), Tokens())
        if error.__cause__ is None:
            return Result(Outcome.LOST, f"the connection broke ({type(error).__name__})", None)
        error = error.__cause__


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the provider asks us to wait."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
