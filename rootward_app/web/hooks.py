"""Takes the webhooks of Alertmanager and Grafana, and passes their firing alerts on with the sender's own token."""

import math
from datetime import datetime
from http import HTTPStatus
from typing import Literal

from aiohttp import web
from google.protobuf.timestamp_pb2 import Timestamp
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from rootward.client import CallerError, Client, Credentials, LimitError, RootwardError
from rootward.common.v1.alert_pb2 import Alert
from rootward.runtime.http import status_of
from rootward.words import clipped
from rootward_app.web.sessions import bearer_of
from rootward_app.web.site import SITE

MAX_BODY_BYTES = 4_000_000

routes = web.RouteTableDef()


class _Alert(BaseModel):
    status: Literal["firing", "resolved"] | None = None
    labels: dict[str, str]
    annotations: dict[str, str] | None = None
    starts_at: AwareDatetime | None = Field(None, alias="startsAt")


class _Notification(BaseModel):
    """What Alertmanager's version 4 and Grafana's version 1 have in common."""

    status: Literal["firing", "resolved"] = "firing"
    alerts: list[_Alert]

    def firing(self) -> list[Alert]:
        return [
            Alert(labels=each.labels, annotations=each.annotations, start=_known(each.starts_at))
            for each in self.alerts
            if (each.status or self.status) == "firing"
        ]


@routes.post("/hooks/alertmanager")
async def take_alerts(request: web.Request) -> web.Response:
    # A browser names its origin in every POST, even one to a name that another site has pointed at this server.
    if "Origin" in request.headers or "Sec-Fetch-Site" in request.headers:
        return _refusal(HTTPStatus.FORBIDDEN, "Alerts are not taken from a browser.")
    if request.content_type != "application/json":
        return _refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send Content-Type: application/json.")
    try:
        async with Client(request.app[SITE].scheduler, Credentials(bearer_of(request))) as client:
            await client.report_alerts([])  # Nothing is read from a sender who may not report.
            case_ids = await client.report_alerts(await _read(request))
    except web.HTTPRequestEntityTooLarge as error:
        return _refusal(error.status, f"The body is over {MAX_BODY_BYTES:,} bytes. Set max_alerts on the receiver.")
    except LimitError as error:
        # Not 429: Alertmanager retries a webhook only after a 5xx.
        response = _refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        response.headers["Retry-After"] = str(math.ceil(error.retry_after.total_seconds()) if error.retry_after else 60)
        return response
    except RootwardError as error:
        return _refusal(status_of(error), str(error))
    return web.json_response({"case_ids": list(dict.fromkeys(case_ids))})


async def _read(request: web.Request) -> list[Alert]:
    if (size := request.content_length or 0) > MAX_BODY_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, size)
    try:
        body = await request.clone(client_max_size=MAX_BODY_BYTES).read()
        return _Notification.model_validate_json(body).firing()
    except web.RequestPayloadError:
        raise CallerError("The body does not match its Content-Encoding or its length.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = clipped(".".join(map(str, fault["loc"])) or "body", 200)
        raise CallerError(f"That is no webhook of Alertmanager or Grafana. {place}: {fault['msg']}.") from None


def _known(moment: datetime | None) -> Timestamp | None:
    """Go writes a time that was never set as the year 1. The scheduler checks the range."""
    if moment is None or moment.year == 1:
        return None
    return Timestamp(seconds=int(moment.replace(microsecond=0).timestamp()), nanos=moment.microsecond * 1000)


def _refusal(status: int, message: str) -> web.Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return web.json_response({"error": message}, status=status, headers=headers)
