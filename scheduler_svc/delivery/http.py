"""Requests to destinations. A URL can be a secret and a reply can repeat it, so no error quotes either."""

import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientSession, ClientTimeout, DummyCookieJar, TCPConnector

from rootward.runtime.config_files import trust
from scheduler_svc.delivery.config import DestinationConfig

REQUEST_SECONDS = 20


class NotDeliveredError(Exception):
    def __init__(self, cause: str, *, retry_after: float = 0, is_final: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.is_final = is_final


def session_for(config: DestinationConfig) -> ClientSession:
    return ClientSession(
        connector=TCPConnector(ssl=trust(config.ca_file)),
        cookie_jar=DummyCookieJar(),
        headers={"User-Agent": "Rootward"},
        timeout=ClientTimeout(total=REQUEST_SECONDS),
    )


@asynccontextmanager
async def accepted(session: ClientSession, method: str, url: str, **options: Any) -> AsyncIterator[ClientResponse]:
    """Yield a reply with a status of 2xx."""
    try:
        async with session.request(method, url, allow_redirects=False, **options) as reply:
            if reply.status // 100 != 2:
                is_final = reply.status == HTTPStatus.GONE
                raise NotDeliveredError(f"status {reply.status}", retry_after=_asked(reply.headers), is_final=is_final)
            yield reply
    except (ClientError, TimeoutError, ValueError) as error:
        raise NotDeliveredError(type(error).__name__) from None


def _asked(headers: Mapping[str, str]) -> float:
    """Return how many seconds the server asks to be left alone."""
    after = headers.get("Retry-After", "")
    with suppress(ValueError):
        if not after and headers.get("X-RateLimit-Remaining") == "0":  # GitHub's hourly limit.
            return int(headers.get("X-RateLimit-Reset", "")) - time.time()
        return seconds if math.isfinite(seconds := float(after)) else 0
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - time.time()
    return 0
