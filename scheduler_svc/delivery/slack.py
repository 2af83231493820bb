"""A message for Slack's incoming webhooks. Only the link to the case is markup; all else is plain text."""

import html
from collections.abc import Iterator

from aiohttp import ClientSession

from rootward.investigation.v1.case_pb2 import Case
from rootward.report import phrases
from rootward.report.inert import one_line
from rootward.report.verdict import verdict
from rootward.words import clipped
from scheduler_svc.delivery.config import SlackConfig
from scheduler_svc.delivery.destination import Destination, Outcome, feedback_line
from scheduler_svc.delivery.http import accepted

# Slack refuses a longer header, and a section of over 3,000 characters. Escaping can make a text five times as long.
HEADER_CHARACTERS = 150
SECTION_CHARACTERS = 600
MOST_LISTED = 3


class Slack(Destination[SlackConfig]):
    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        case, headline = outcome.case, verdict(outcome.case).text
        link = f"<{outcome.url}|Open case {case.id}>"
        blocks = [
            {"type": "header", "text": _plain(clipped(_escaped(headline), HEADER_CHARACTERS))},
            *({"type": "section", "text": _plain(_escaped(paragraph))} for paragraph in _paragraphs(case)),
            {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
        ]
        # `text` is what a notification shows. Slack would make links in it, so it quotes nobody.
        summary = f"{headline.partition(':')[0]}: {link}"
        message = {"text": summary, "blocks": blocks, "unfurl_links": False, "unfurl_media": False}
        async with accepted(session, "POST", self.config.address, json=message):
            pass


def _paragraphs(case: Case) -> Iterator[str]:
    if case.HasField("feedback"):
        yield f"{feedback_line(case)} {case.feedback.cause}"
        yield phrases.symptom(case.incident)
        return
    yield phrases.symptom(case.incident)
    if case.HasField("pause"):
        yield f"It is stuck: {case.pause.message}"
        yield "The server keeps trying." if case.pause.HasField("retry_time") else "Mend that, then resume the case."
    elif case.HasField("change_request"):
        yield f"Cause: {case.change_request.root_cause}"
        yield f"Change: {case.change_request.title}"
        yield from (f"Check first: {check}" for check in case.change_request.next_checks[:1])
    else:
        yield from case.review.reasons[:MOST_LISTED]
        if suspects := [suspect.component for suspect in case.diagnosis.suspects[:MOST_LISTED]]:
            yield f"Suspects, unconfirmed: {', '.join(suspects)}"
        yield from (f"Check next: {check}" for check in case.review.next_checks[:1])
    if case.turns:
        yield f"Investigated by {phrases.models(case.turns)}."


def _plain(text: str) -> dict[str, object]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(clipped(one_line(text), SECTION_CHARACTERS), quote=False)
