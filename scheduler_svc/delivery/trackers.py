"""Opens an issue for a change request, and comments on it for a repeat, a confirmation or a correction.

No tracker takes a key against repeats, so a retry first looks for what it may have posted.
"""

import json
import re
from abc import abstractmethod
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote

from aiohttp import ClientSession
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from rootward.binding import text_hash
from rootward.report.change_request import change_request_report
from rootward.report.document import Paragraph, prose
from rootward.report.inert import one_line
from rootward.report.markdown import markdown
from rootward.words import clipped
from scheduler_svc.controller.state import CaseState
from scheduler_svc.delivery.config import GitHubConfig, GitLabConfig, TrackerConfig
from scheduler_svc.delivery.destination import Destination, Outcome, feedback_line
from scheduler_svc.delivery.http import accepted

Config = TypeVar("Config", bound=TrackerConfig)

TITLE_CHARACTERS = 250
BODY_CHARACTERS = 60_000
PAGE_SIZE = 100
MAX_LISTED = 1000
MARKED_LINES = 4
CLOCK_SKEW_SECONDS = 600


class _Post(BaseModel):
    """An issue, or a comment on one."""

    text: str | None = Field(None, validation_alias=AliasChoices("body", "description"))
    number: int = Field(0, validation_alias=AliasChoices("number", "iid"))

    def begins_with(self, *marks: str) -> bool:
        """Only the top counts. Further down, evidence can hold anything."""
        top = "\n".join((self.text or "").splitlines()[:MARKED_LINES])
        return any(mark in top for mark in marks)


_PAGE = TypeAdapter(list[_Post])


class Tracker(Destination[Config]):
    # Long enough for the tracker to finish a request whose reply was lost, so that its issue can be found.
    first_wait_seconds = 30
    comments: str  # The last part of the path of an issue's comments.

    def subject(self, state: CaseState) -> object | None:
        """A reopened case that asks for the same change again says nothing more."""
        if state.conclusion is None:
            return None
        diagnosis = state.conclusion.diagnosis
        if state.feedback:
            return state.sequence if any(each.accepted for each in (diagnosis, *state.earlier_diagnoses)) else None
        if state.closure or not diagnosis.accepted:
            return None
        return [diagnosis.change.title, [suspect.component for suspect in diagnosis.suspects[:1]]]

    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        case, delivery = outcome.case, outcome.delivery
        marker = f"<!-- rootward-delivery: {delivery.id} -->"
        subject = json.dumps([delivery.tenant, case.incident.title, case.change_request.component])
        incident = f"<!-- rootward-incident: {text_hash(subject)[:32]} -->"
        top = f"{marker}\n{incident}\n\n[Open the case in Rootward]({outcome.url})\n\n"
        if case.HasField("feedback"):
            # Its verdict opened an issue or commented on one, so that has changed since the case began.
            touched = await self._list(session, self._url(), self._changed_since(_iso(case.create_time.seconds)))
            own = [issue for issue in touched if issue.begins_with(f"/cases/{case.id})")]
            for issue in own or [issue for issue in touched if issue.begins_with(incident)][-1:]:
                words = [Paragraph(feedback_line(case)), *prose(case.feedback.cause)]
                await self._comment(session, outcome, issue, marker, top + markdown(words))
            return
        if delivery.attempt > 1:
            recent = await self._list(session, self._url(), self._changed_since(_iso(delivery.created)))
            if any(issue.begins_with(marker) for issue in recent):
                return
        report = markdown(change_request_report(case, outcome.grounds))
        for issue in await self._list(session, self._url(), self._open()):
            if issue.begins_with(incident):
                await self._comment(session, outcome, issue, marker, f"{top}It was found again.\n\n{report}")
                return
        # A title has no markup to keep a name from being notified, so it gets the full-width at sign.
        title = clipped(one_line(case.change_request.title).replace("@", "\uff20"), TITLE_CHARACTERS)
        await self._post(session, self._url(), self._issue(title, self._inert(_fitted(top + report))))

    async def _comment(self, session: ClientSession, outcome: Outcome, issue: _Post, marker: str, text: str) -> None:
        url = f"{self._url()}/{issue.number}/{self.comments}"
        earlier = await self._list(session, url, {}) if outcome.delivery.attempt > 1 else []
        if not any(comment.begins_with(marker) for comment in earlier):
            await self._post(session, url, {"body": self._inert(_fitted(text))})

    async def _post(self, session: ClientSession, url: str, content: dict[str, object]) -> None:
        async with accepted(session, "POST", url, json=content, headers=self._headers()):
            pass

    async def _list(self, session: ClientSession, url: str, query: dict[str, str]) -> list[_Post]:
        """It lists and does not search, because a search index lags."""
        posts: list[_Post] = []
        for page in range(1, MAX_LISTED // PAGE_SIZE + 1):
            paged = query | {"per_page": str(PAGE_SIZE), "page": str(page)}
            async with accepted(session, "GET", url, params=paged, headers=self._headers()) as reply:
                posts += _PAGE.validate_json(await reply.read())
            if "next" not in reply.links:
                break
        return posts

    def _inert(self, text: str) -> str:
        return text

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.config.token.get_secret_value()}"}

    @abstractmethod
    def _url(self) -> str: ...

    @abstractmethod
    def _issue(self, title: str, text: str) -> dict[str, object]: ...

    @abstractmethod
    def _changed_since(self, since: str) -> dict[str, str]:
        """Return the query for open and closed issues, newest first."""

    @abstractmethod
    def _open(self) -> dict[str, str]:
        """Return the query for open issues, newest first."""


class GitHub(Tracker[GitHubConfig]):
    comments = "comments"

    def _url(self) -> str:
        return f"{self.config.api_url.rstrip('/')}/repos/{self.config.repository}/issues"

    def _headers(self) -> dict[str, str]:
        return super()._headers() | {"Accept": "application/vnd.github+json"}

    def _issue(self, title: str, text: str) -> dict[str, object]:
        return {"title": title, "body": text, "labels": self.config.labels}

    def _changed_since(self, since: str) -> dict[str, str]:
        return {"state": "all", "since": since, "sort": "created", "direction": "desc"}

    def _open(self) -> dict[str, str]:
        return {"state": "open", "sort": "created", "direction": "desc"}


class GitLab(Tracker[GitLabConfig]):
    comments = "notes"

    def _url(self) -> str:
        return f"{self.config.api_url.rstrip('/')}/projects/{quote(self.config.project, safe='')}/issues"

    def _issue(self, title: str, text: str) -> dict[str, object]:
        return {"title": title, "description": text, "labels": ",".join(self.config.labels)}

    def _inert(self, text: str) -> str:
        """GitLab carries out a line that starts with a slash, such as /close, with the token's rights."""
        return re.sub("(?m)^/", " /", text)

    def _changed_since(self, since: str) -> dict[str, str]:
        return {"scope": "all", "updated_after": since, "order_by": "created_at", "sort": "desc"}

    def _open(self) -> dict[str, str]:
        return {"scope": "all", "state": "opened", "order_by": "created_at", "sort": "desc"}


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds - CLOCK_SKEW_SECONDS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _fitted(text: str) -> str:
    """Cut between lines: half a code span would let its text be markup."""
    if len(text) <= BODY_CHARACTERS:
        return text
    return text[:BODY_CHARACTERS].rpartition("\n")[0] + "\n\n(The rest is stored with the case.)\n"
