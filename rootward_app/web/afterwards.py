"""The forms that follow a verdict: a question, a confirmation and a correction."""

from collections.abc import Awaitable, Callable

from rootward.client import Client
from rootward_app.web.forms import Form

ACTIONS: dict[str, Callable[[Client, str, Form], Awaitable[object]]] = {
    "ask": lambda client, case_id, form: client.ask(case_id, form.text("question"), request_id=form.text("request_id")),
    "confirm": lambda client, case_id, form: client.close_case(case_id, form.text("note"), confirm=True),
    # A blank component is refused, where an empty one would only close the case.
    "correct": lambda client, case_id, form: client.close_case(
        case_id, form.text("note"), component=form.text("component") or " "
    ),
}
