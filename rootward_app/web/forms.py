"""What a visitor typed into a form or an address."""

import math
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from aiohttp import web
from multidict import MultiDict

from rootward.client import CallerError
from rootward.words import clipped

RETURNING = "returning"
RETURNED = "You are signed in again, and nothing has been done yet. Check the form, and send it again."
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,9}|-?[0-9]{1,3}(,[0-9]{3}){1,2}")


@dataclass(frozen=True)
class Form:
    values: MultiDict[str] = field(default_factory=MultiDict)

    def verbatim(self, name: str) -> str:
        # Browsers send every line break as CR LF.
        return self.values.get(name, "").replace("\r\n", "\n")

    def text(self, name: str) -> str:
        return self.verbatim(name).strip()

    def whole_number(self, name: str) -> int | None:
        if text := self.text(name):
            if not _WHOLE_NUMBER.fullmatch(text):
                raise CallerError(f"{name} must be a whole number of at most nine digits, not {clipped(text, 40)!r}.")
            return int(text.replace(",", ""))
        return None

    def amount(self, name: str) -> float | None:
        if text := self.text(name):
            try:
                amount = float(text)
            except ValueError:
                amount = math.nan
            if not math.isfinite(amount):
                raise CallerError(f"{name} must be a number such as 0.50, not {clipped(text, 40)!r}.")
            return amount
        return None


def is_returning(request: web.Request) -> bool:
    """Whether the request only brings back a form that was sent after its visitor's sign-in had ended."""
    return RETURNING in request.query


def query_of(request: web.Request) -> Form:
    return Form(MultiDict(request.query))


async def read_form(request: web.Request) -> Form:
    # Reading any other kind would store its files before anyone has checked the sender.
    if request.content_type != "application/x-www-form-urlencoded" and request.body_exists:
        raise web.HTTPUnsupportedMediaType
    try:
        fields = await request.post()
    except (ValueError, LookupError) as error:
        raise CallerError("The form cannot be read: it is not in UTF-8.") from error
    if is_returning(request):
        return Form(MultiDict(parse_qsl(str(fields.get("typed", "")))))
    return Form(MultiDict((name, str(value)) for name, value in fields.items()))
