"""Opens an issue for a change request. No tracker takes a key against repeats, so a retry first looks for the issue."""

import re
from abc import abstractmethod
from datetime import UTC, datetime
from itertools import count
from typing import TypeVar
from urllib.parse import quote

from aiohttp import ClientSession
from pydantic import AliasChoices, BaseModel, Field, TypeAdapter

from rootward.report.change_request import change_request_report
from rootward.report.inert import one_line
from rootward.report.markdown import markdown
from rootward.words import clipped
from scheduler_svc.controller.state import CaseState
from scheduler_svc.delivery.config import GitHubConfig, GitLabConfig, TrackerConfig
from scheduler_svc.delivery.destination import Destination, Outcome
from scheduler_svc.delivery.http import accepted

Config = TypeVar("Config", bound=TrackerConfig)

TITLE_CHARACTERS = 250
BODY_CHARACTERS = 60_000
PAGE_SIZE = 100
CLOCK_SKEW_SECONDS = 600


class _Issue(BaseModel):
    text: str | None = Field(None, validation_alias=AliasChoices("body", "description"))


_PAGE = TypeAdapter(list[_Issue])


class Tracker(Destination[Config]):
    # Long enough for the tracker to finish a request whose reply was lost, so that its issue can be found.
    first_wait_seconds = 30

    def subject(self, state: CaseState) -> object | None:
        """A reopened case that asks for the same change again opens no second issue."""
        if not (state.conclusion and (diagnosis := state.conclusion.diagnosis).accepted):
            return None
        return [diagnosis.change.title, [suspect.component for suspect in diagnosis.suspects[:1]]]

    async def send(self, session: ClientSession, outcome: Outcome) -> None:
        marker = f"<!-- rootward-delivery: {outcome.delivery.id} -->"
        if outcome.delivery.attempt > 1 and await self._has_issue(session, marker, outcome.delivery.created):
            return
        # A title has no markup to keep a name from being notified, so it gets the full-width at sign.
        title = clipped(one_line(outcome.case.change_request.title).replace("@", "\uff20"), TITLE_CHARACTERS)
        report = markdown(change_request_report(outcome.case, outcome.grounds))
        issue = self._issue(title, _fitted(f"{marker}\n\n[Open the case in Rootward]({outcome.url})\n\n{report}"))
        async with accepted(session, "POST", self._url(), json=issue, headers=self._headers()):
            pass

    async def _has_issue(self, session: ClientSession, marker: str, created: float) -> bool:
        """It lists and does not search, because a search index lags."""
        since = datetime.fromtimestamp(created - CLOCK_SKEW_SECONDS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for page in count(1):
            query = self._newest_first(since) | {"per_page": str(PAGE_SIZE), "page": str(page)}
            async with accepted(session, "GET", self._url(), params=query, headers=self._headers()) as reply:
                issues = _PAGE.validate_json(await reply.read())
            if any(marker in (issue.text or "") for issue in issues):
                return True
            if "next" not in reply.links:
                break
        return False

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.config.token.get_secret_value()}"}

    @abstractmethod
    def _url(self) -> str: ...

    @abstractmethod
    def _issue(self, title: str, text: str) -> dict[str, object]: ...

    @abstractmethod
    def _newest_first(self, since: str) -> dict[str, str]:
        """Return the query for open and closed issues."""


class GitHub(Tracker[GitHubConfig]):
    def _url(self) -> str:
        return f"{self.config.api_url.rstrip('/')}/repos/{self.config.repository}/issues"

    def _headers(self) -> dict[str, str]:
        return super()._headers() | {"Accept": "application/vnd.github+json"}

    def _issue(self, title: str, text: str) -> dict[str, object]:
        return {"title": title, "body": text, "labels": self.config.labels}

    def _newest_first(self, since: str) -> dict[str, str]:
        return {"state": "all", "since": since, "sort": "created", "direction": "desc"}


class GitLab(Tracker[GitLabConfig]):
    def _url(self) -> str:
        return f"{self.config.api_url.rstrip('/')}/projects/{quote(self.config.project, safe='')}/issues"

    def _issue(self, title: str, text: str) -> dict[str, object]:
        # GitLab carries out a line that starts with a slash, such as /close, with the token's rights.
        return {"title": title, "description": re.sub("(?m)^/", " /", text), "labels": ",".join(self.config.labels)}

    def _newest_first(self, since: str) -> dict[str, str]:
        return {"scope": "all", "created_after": since, "order_by": "created_at", "sort": "desc"}


def _fitted(text: str) -> str:
    """Cut between lines: half a code span would let its text be markup."""
    if len(text) <= BODY_CHARACTERS:
        return text
    return text[:BODY_CHARACTERS].rpartition("\n")[0] + "\n\n(The rest is stored with the case.)\n"
