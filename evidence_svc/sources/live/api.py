"""How a store is asked: by GET, for JSON, within limits of time and size."""

import logging
import math
import re
import time
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Generic, TypeVar

import httpx2
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from evidence_svc.sources.config import StoreConfig
from evidence_svc.tools.tool import QueryFailedError
from rootward.runtime.config_files import trust
from rootward.runtime.jobs import stop_if_cancelled

NARROW = "Narrow the query with labels, or aggregate it."
# Not 503 or 504: they tell of a query that took too long, and asking again would only add to the load.
BUSY = (429, 502)
PAUSES_SECONDS = (0.25, 1.0)

_TOO_LARGE = re.compile("message larger than max|response larger than|data too large", re.IGNORECASE)

Data = TypeVar("Data")
Shape = TypeVar("Shape", bound=BaseModel)

# Otherwise each of a pull's hundreds of requests is logged, with its query.
logging.getLogger("httpx2").setLevel(logging.WARNING)


class UnreachableError(QueryFailedError):
    """The fault is with the server or the credentials, so no other query would fare better."""


class TooLargeError(QueryFailedError):
    """Asking for less at a time may work."""


class Reply(BaseModel, Generic[Data]):
    status: str
    data: Data | None = None
    error: str = ""
    warnings: list[str] = []


class _Refusal(BaseModel):
    """As Prometheus, Jaeger and OpenSearch put it."""

    error: str = Field(
        validation_alias=AliasChoices(
            AliasPath("errors", 0, "msg"), AliasPath("error", "root_cause", 0, "reason"), "error"
        )
    )


class Api:
    """One server. Redirects are not followed and proxies are not used, so no other address is ever contacted."""

    def __init__(self, config: StoreConfig) -> None:
        self.config = config
        self._client = httpx2.Client(
            verify=trust(config.ca_file),
            follow_redirects=False,
            trust_env=False,
            # Tenants share this client, so one's session must not be sent for another.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    def close(self) -> None:
        self._client.close()

    def get(self, tenant: str, path: str, parameters: dict[str, str], shape: type[Reply[Data]]) -> Reply[Data]:
        """For Prometheus and Loki, which wrap each answer in `status` and `data`."""
        reply = self.read(tenant, path, parameters, shape)
        if reply.status != "success":
            raise QueryFailedError(f"{self.config.name} answered: {reply.error or reply.status}")
        return reply

    def read(self, tenant: str, path: str, parameters: dict[str, str], shape: type[Shape]) -> Shape:
        name = self.config.name
        try:
            status, body = self._fetch_patiently(tenant, path, parameters)
        except (httpx2.ReadTimeout, TimeoutError) as error:
            raise QueryFailedError(f"{name} gave no answer in {self.config.timeout_seconds:g} s.") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise UnreachableError(f"{name} at {self.config.address} cannot be reached: {error}") from error
        if 300 <= status < 400:
            raise UnreachableError(f"{name} answered with a redirect, which is never followed. Give its final URL.")
        if status >= 400:
            complaint = _complaint(body)
            is_too_large = status == 413 or _TOO_LARGE.search(complaint)
            failure = UnreachableError if status in (401, 403) else TooLargeError if is_too_large else QueryFailedError
            raise failure(f"{name} answered {status}: {complaint}")
        try:
            return shape.model_validate_json(body)
        except ValidationError as error:
            raise QueryFailedError(f"{name} answered, but not as its API does. Check its URL.") from error

    def _fetch_patiently(self, tenant: str, path: str, parameters: dict[str, str]) -> tuple[int, bytes]:
        """A busy server is asked again, for as long as one request may take."""
        deadline = time.monotonic() + self.config.timeout_seconds
        pauses = iter(PAUSES_SECONDS)
        while True:
            response, body = self._fetch(tenant, path, parameters, deadline)
            pause = next(pauses, math.inf)
            if (asked := response.headers.get("Retry-After", "")).isdecimal():
                pause = max(pause, float(asked))
            if response.status_code not in BUSY or time.monotonic() + pause >= deadline:
                return response.status_code, body
            time.sleep(pause)

    def _fetch(
        self, tenant: str, path: str, parameters: dict[str, str], deadline: float
    ) -> tuple[httpx2.Response, bytes]:
        stop_if_cancelled()
        base = httpx2.URL(self.config.address)
        url = base.copy_with(path=base.path.rstrip("/") + path).copy_merge_params(parameters)
        # Unpacked replies only: the limit must hold before anything is expanded.
        headers = {"Accept-Encoding": "identity", **self.config.headers_for(tenant)}
        body, seconds = bytearray(), max(0.01, deadline - time.monotonic())
        with self._client.stream("GET", url, headers=headers, timeout=seconds) as response:
            for part in response.iter_raw():
                stop_if_cancelled()
                body += part
                if len(body) > self.config.max_response_bytes:
                    limit = f"{self.config.max_response_bytes:,} bytes"
                    raise TooLargeError(f"The answer of {self.config.name} is larger than {limit}. {NARROW}")
                if time.monotonic() > deadline:
                    raise TimeoutError
        return response, bytes(body)


def _complaint(body: bytes) -> str:
    try:
        return _Refusal.model_validate_json(body).error
    except ValidationError:
        return body.decode(errors="replace").strip()
