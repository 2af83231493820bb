"""The outbox and its destinations, on a real journal. The cases exist only as events."""

import asyncio
import logging
import re
import time
from base64 import b64decode, b64encode
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from aiohttp import web
from prometheus_client import CollectorRegistry
from sqlalchemy import text

from rootward.common.v1.answer_pb2 import Diagnosis
from rootward.errors import CallerError
from rootward.journal.v1.event_pb2 import Event
from scheduler_svc.delivery import dispatcher
from scheduler_svc.delivery.config import load_config
from scheduler_svc.delivery.destination import Destination
from scheduler_svc.delivery.dispatcher import Dispatcher, backoff
from scheduler_svc.delivery.trackers import Tracker
from scheduler_svc.delivery.webhook import signature
from scheduler_svc.journal.outbox import Outbox
from scheduler_svc.journal.store import ConflictError, Store
from scheduler_svc.journal.tables import open_journal
from tests.support.deployment import eventually
from tests.support.destinations import HOOK_PATH, LOSE_THE_REPLY, SECRET, TOKEN, is_signed, running_destinations
from tests.support.postgres import free_port

PAGE = "https://rootward.example.com"
KINDS = ("webhook", "slack", "github", "gitlab")
HOSTILE = "<!channel> <@U1> @here <https://evil.example|click> [x](https://evil.example) & @octocat"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def accepted(title="Raise the pool's size", cause="The pool is full.", component="db", description="Make it 50."):
    change = {"title": title, "description": description}
    return Diagnosis(accepted=True, root_cause=cause, suspects=[{"component": component}], change=change)


class Harness:
    def __init__(self, database, far, folder):
        self.database, self.far, self._folder = database, far, folder

    def dispatcher(self, *kinds, more=""):
        self.registry = CollectorRegistry()
        config = load_config(self.far.config(self._folder, *kinds, more=more))
        self.latest = Dispatcher(self.database, config, f"{PAGE}/", self.registry)
        return self.latest

    def store(self, tenant="default"):
        return Store(self.database, tenant, self.latest.address)

    def created(self, case_id="c1", tenant="default", title="Orders are slow"):
        return self.store(tenant).create(
            Event(sequence=1, case_created={"case_id": case_id, "incident": {"title": title}})
        )

    def ended(self, diagnosis=None, state=None, tenant="default", **case):
        state = state or self.created(tenant=tenant, **case)
        conclusion = {"diagnosis": diagnosis, "reasons": [] if diagnosis else ["Nothing stood out."]}
        return self.store(tenant).append(state, [Event(sequence=state.sequence + 1, case_concluded=conclusion)], [])

    def reopened(self, state):
        return self.store().append(state, [Event(sequence=state.sequence + 1, case_reopened={})], [])

    def rows(self):
        with self.database.connect() as connection:
            return connection.execute(text("SELECT * FROM journal_outbox ORDER BY sequence")).all()

    def attempts(self, destination, result):
        labels = {"destination": destination, "result": result}
        return self.registry.get_sample_value("rootward_delivery_attempts_total", labels)

    async def until(self, condition):
        await eventually(lambda: asyncio.to_thread(condition))

    async def emptied(self):
        await self.until(lambda: all(row.due is None for row in self.rows()))


@pytest.fixture
async def harness(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.03)
    for kind in (Destination, Tracker):
        monkeypatch.setattr(kind, "first_wait_seconds", 0.01)
    database = open_journal(database_url)
    async with running_destinations() as far:
        for name, value in far.variables.items():
            monkeypatch.setenv(name, value)
        yield Harness(database, far, tmp_path)
    database.dispose()


def test_the_signature_is_that_of_the_standard_webhooks_libraries():
    key, body = b64decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"), b'{"test": 2432232314}'
    expected = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
    assert signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body) == expected


def test_the_wait_doubles_up_to_a_quarter_of_an_hour():
    for attempt, least in ((1, 1), (2, 2), (6, 32), (11, 900), (5000, 900)):
        assert least <= backoff(1, attempt) <= least * 1.25


async def test_replicas_send_each_outcome_once_and_only_a_change_request_opens_an_issue(harness):
    replicas = [harness.dispatcher(*KINDS) for _ in range(3)]
    for number in range(6):
        harness.ended(accepted() if number % 2 else None, case_id=f"c{number}")
    async with replicas[0].running(), replicas[1].running(), replicas[2].running():
        await harness.emptied()
    assert [len(harness.far.posts[kind]) for kind in KINDS] == [6, 6, 3, 3]
    assert harness.far.posts == harness.far.taken
    hooks = {post.json["data"]["case"]["id"]: post.json for post in harness.far.taken["webhook"]}
    assert (hooks["c0"]["type"], hooks["c1"]["type"]) == ("case.needs_review", "case.change_requested")
    assert hooks["c0"]["data"]["case"]["review"]["reasons"] == ["Nothing stood out."]
    assert hooks["c1"]["data"]["verdict"] == "CHANGE REQUESTED: the cause is in db"
    assert hooks["c1"]["data"]["url"] == f"{PAGE}/cases/c1"


async def test_a_delivery_is_stored_with_its_outcome_and_deleted_with_its_case(harness):
    harness.dispatcher("webhook")
    state = harness.created()
    ended = harness.ended(state=state)
    with pytest.raises(ConflictError):
        harness.ended(accepted(), state=state)
    assert len(harness.rows()) == 1
    events = list(harness.store().events("c1"))
    harness.store().delete(ended)
    assert harness.rows() == []
    harness.store().import_case(ended, events, [])
    harness.store().append(ended, [Event(sequence=3, case_closed={})], [])
    assert harness.rows() == []

    def fail(*_):
        raise RuntimeError

    state = harness.created("c2")
    with pytest.raises(RuntimeError):
        Store(harness.database, "default", fail).append(state, [Event(sequence=2, case_concluded={})], [])
    assert harness.store().load("c2").conclusion is None


async def test_retries_keep_the_id_and_body_and_a_later_verdict_waits_its_turn(harness):
    harness.far.mishaps["webhook"] = [web.Response(status=500), web.Response(status=404), LOSE_THE_REPLY]
    sender = harness.dispatcher("webhook")
    harness.ended(accepted(), state=harness.reopened(harness.ended()))
    async with sender.running():
        await harness.emptied()
        await harness.until(lambda: harness.attempts("webhook", "delivered") == 2)
    *first, second = harness.far.posts["webhook"]
    assert len(first) == 4 and len({(post.headers["webhook-id"], post.body) for post in first}) == 1
    assert (first[0].json["type"], second.json["type"]) == ("case.needs_review", "case.change_requested")
    assert second.headers["webhook-id"] != first[0].headers["webhook-id"]
    assert harness.attempts("webhook", "postponed") == 3


@on_sqlite
@pytest.mark.parametrize(
    ("kind", "status", "headers", "least"),
    [
        ("slack", 429, lambda now: {"Retry-After": "600"}, 600),
        ("webhook", 503, lambda now: {"Retry-After": formatdate(now + 601, usegmt=True)}, 600),
        ("github", 403, lambda now: {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(now) + 601)}, 600),
        ("webhook", 503, lambda now: {"Retry-After": "9" * 30}, dispatcher.GIVE_UP_SECONDS - 100),
        ("webhook", 503, lambda now: {"Retry-After": "nan"}, 0),
        ("webhook", 503, lambda now: {"Retry-After": "soon"}, 0),
    ],
)
async def test_a_destination_is_left_alone_as_long_as_it_asks(harness, monkeypatch, kind, status, headers, least):
    waits, began = [], time.time()
    monkeypatch.setattr(Outbox, "postpone", lambda _, __, seconds: waits.append(seconds))
    harness.far.mishaps[kind] = [web.Response(status=status, headers=headers(began))]
    async with harness.dispatcher(kind).running():
        harness.ended(accepted())
        await harness.until(lambda: waits)
    assert least - (time.time() - began) <= waits[0] <= least + 101


async def test_a_postponed_or_taken_delivery_is_not_due_and_a_dead_workers_comes_back(harness):
    harness.dispatcher("webhook")
    harness.ended()
    outbox = Outbox(harness.database)
    lost = outbox.take("webhook", lease_seconds=-1)
    again = outbox.take("webhook", lease_seconds=600)
    assert (again.id, again.attempt) == (lost.id, 2)
    outbox.postpone(lost, -1)
    assert outbox.take("webhook", 600) is None
    outbox.postpone(again, -1)
    outbox.postpone(outbox.take("webhook", -1), 600)
    assert outbox.take("webhook", 600) is None and outbox.pending("webhook") == 1


@on_sqlite
@pytest.mark.parametrize("kind", ["github", "gitlab"])
async def test_one_issue_is_opened_after_a_refusal_and_a_lost_reply(harness, monkeypatch, kind):
    class Busy(list):
        def append(self, post):
            """Others open more than a page of issues before anyone looks."""
            self.extend([post, *[SimpleNamespace(json={"body": None}, time=time.time())] * 150])

    harness.far.taken[kind] = Busy()
    harness.far.mishaps[kind] = [web.Response(status=502), LOSE_THE_REPLY]
    async with harness.dispatcher(kind).running():
        state = harness.ended(accepted())
        await harness.emptied()
        assert len(harness.far.posts[kind]) == 2 and len(harness.far.taken[kind]) == 151
        state = harness.ended(accepted(), state=harness.reopened(state))
        harness.ended(accepted("Add an index"), state=harness.reopened(state))
        await harness.emptied()
    titles = [post.json["title"] for post in harness.far.taken[kind] if "title" in post.json]
    assert titles == ["Raise the pool's size", "Add an index"]
    assert f"({PAGE}/cases/c1)" in str(harness.far.taken[kind][0].json)


@on_sqlite
async def test_foreign_text_mentions_nobody_links_nowhere_and_fits(harness):
    description = "one\n/close\n```\n/assign me\n" + "a line of code\n" * 9000
    diagnosis = accepted(HOSTILE * 9, f"/close {HOSTILE}" + "&" * 900, HOSTILE * 3, description)
    async with harness.dispatcher("slack", "github", "gitlab").running():
        harness.ended(diagnosis, title=HOSTILE)
        harness.ended(accepted(HOSTILE, f"/close {HOSTILE}", HOSTILE), title=HOSTILE, case_id="c2")
        await harness.until(lambda: sum(map(len, harness.far.posts.values())) >= 6)
    assert harness.far.posts == harness.far.taken
    message = harness.far.taken["slack"][0].json
    *quoting, link = (block["text"] for block in message["blocks"])
    assert all(each["type"] == "plain_text" and not re.search("[<>]", each["text"]) for each in quoting)
    assert quoting[0]["text"].startswith("CHANGE REQUESTED: the cause is in &lt;!channel&gt;")
    assert link["text"] == f"<{PAGE}/cases/c1|Open case c1>" and message["text"] == f"CHANGE REQUESTED: {link['text']}"
    assert not any(re.search("(?m)^/", post.json["description"]) for post in harness.far.taken["gitlab"])
    issue = harness.far.taken["github"][1].json
    assert "@octocat" in issue["body"] and "@" not in issue["title"]
    assert not re.search(r"@\w|evil\.example", re.sub("`[^`]*`", "", issue["body"]))


@on_sqlite
async def test_a_destination_gets_only_its_tenants_cases(harness):
    harness.dispatcher("slack")
    harness.ended(tenant="acme", case_id="not-by-default")
    harness.dispatcher("slack", more='tenants = ["acme", "globex"]')
    for tenant in ("acme", "globex", "default"):
        harness.ended(tenant=tenant, case_id=f"of-{tenant}")
    async with harness.dispatcher("slack", more='tenants = ["acme"]').running():
        await harness.emptied()
    (post,) = harness.far.posts["slack"]
    assert "of-acme" in post.json["text"]


@on_sqlite
async def test_giving_up_is_logged_and_counted_without_any_secret(harness, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG, "scheduler_svc")
    monkeypatch.setenv("SLACK_URL", f"http://127.0.0.1:{free_port()}/services/{HOOK_PATH}")
    redirect = web.Response(status=307, headers={"Location": harness.far.variables["HOOK_URL"]})
    harness.far.mishaps["webhook"] = [redirect, web.Response(status=410, text=f"{HOOK_PATH} is gone")]
    harness.far.mishaps["github"] = [web.Response(status=401, reason=TOKEN, text=TOKEN)]
    async with harness.dispatcher("webhook", "slack", "github").running():
        harness.ended(accepted())
        await harness.until(lambda: harness.attempts("webhook", "given_up") and harness.attempts("github", "delivered"))
        await harness.until(
            lambda: harness.registry.get_sample_value("rootward_deliveries_pending", {"destination": "slack"})
        )
        monkeypatch.setattr(dispatcher, "GIVE_UP_SECONDS", 0)
        await harness.until(lambda: harness.attempts("slack", "given_up"))
    assert all(row.due is None for row in harness.rows())
    for cause in ("webhook: status 307", "webhook at attempt 2: status 410", "status 401", "ClientConnectorError"):
        assert cause in caplog.text
    assert not any(secret in caplog.text + str(harness.rows()) for secret in (HOOK_PATH, TOKEN, SECRET[6:]))


@on_sqlite
async def test_both_secrets_sign_while_one_replaces_the_other(harness, monkeypatch):
    new = "whsec_" + b64encode(b"n" * 32).decode()
    monkeypatch.setenv("HOOK_SECRET", f"{new} {SECRET}\n")
    async with harness.dispatcher("webhook").running():
        harness.ended()
        await harness.emptied()
    (post,) = harness.far.taken["webhook"]
    assert is_signed(post.headers, post.body, new) and not is_signed(post.headers, post.body + b" ", new)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('[[slack]]\nurl_env = "https://hunter2.example"', "slack.0.url_env: it must name an environment variable"),
        ('[slack]\nurl_env = "WORD"', "give a URL"),
        ('[[slack]]\nurl = "http://host:hunter2/"', "give a URL"),
        ("[[slack]]", "either url or url_env"),
        ('[[webhook]]\nurl = "http://a/hunter2"', "secret_env: Field required"),
        ('[[webhook]]\nurl = "http://a"\nsecret_env = "WORD"', "whsec_"),
        ('[[github]]\nrepository = "https://github.com/a/b"\ntoken_env = "WORD"', "github.0.repository"),
        ('[[gitlab]]\nproject = 7\ntoken_env = "WORD"\napi_url = "http://me:hunter2@a"', "no user, password"),
        ('[[slack]]\nurl = "http://a"\n[[slack]]\nurl = "http://b"', "two destinations are called slack"),
        ('[[slack]]\nurl = "http://a"\nca_file = "absent.pem"', "absent.pem cannot be read"),
        ('[[slack]]\nurl = "http://a"\ntenant = "acme"', "slack.0.tenant: unknown key"),
        ("[[slack]", "not valid TOML"),
    ],
)
def test_a_wrong_file_is_explained_without_its_secrets(tmp_path, monkeypatch, content, words):
    monkeypatch.setenv("WORD", "hunter2")
    (path := tmp_path / "destinations.toml").write_text(content, encoding="utf-8-sig")
    with pytest.raises(CallerError, match=words) as raised:
        load_config(path)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("kind", ["github", "gitlab"])
async def test_a_repeat_comments_once_on_the_open_issue_and_a_correction_follows_it_there(harness, kind):
    harness.far.keeps_issues_open = True
    harness.far.mishaps[f"{kind} comment"].append(LOSE_THE_REPLY)
    async with harness.dispatcher(kind, "webhook", "slack").running():
        for case_id, component in (("c1", "db"), ("c2", "cache"), ("c3", "db")):
            state = harness.ended(accepted(component=component), case_id=case_id)
            await harness.emptied()
        harness.far.keeps_issues_open = False
        closing = {"component": "balancer", "note": "/close\nA stale route. @octocat", "reviewer": "on-call"}
        harness.store().append(state, [Event(sequence=3, case_closed=closing)], [])
        await harness.emptied()
    assert len(harness.far.taken[kind]) == 2
    repeat, correction = (post.json["body"] for post in harness.far.taken[f"{kind} comment"])
    assert "found again" in repeat
    assert "corrected the verdict: the cause is in balancer" in correction
    assert kind == "github" or "\n/close" not in correction
    hook = harness.far.taken["webhook"][-1].json
    assert (hook["type"], hook["data"]["case"]["feedback"]["component"]) == ("case.corrected", "balancer")
    assert "on-call corrected the verdict" in harness.far.taken["slack"][-1].json["blocks"][1]["text"]["text"]


async def test_a_case_that_stays_paused_says_so_once_and_a_blip_says_nothing(harness):
    def paused(state, retry_seconds):
        pause = {"message": "The gateway is down.", "retry_time": retry_seconds and {"seconds": retry_seconds}}
        kinds = [{"case_resumed": {}}, {"case_paused": pause}]
        return harness.store().append(
            state, [Event(sequence=state.sequence + n, **k) for n, k in enumerate(kinds, 1)], []
        )

    async with harness.dispatcher(*KINDS).running():
        state = paused(harness.created(), 10)
        assert harness.rows() == []
        paused(paused(state, 300), 420)
        paused(harness.created("needs-a-person"), None)
        await harness.emptied()
    assert [len(harness.far.taken[kind]) for kind in KINDS] == [2, 2, 0, 0]
    assert {post.json["type"] for post in harness.far.taken["webhook"]} == {"case.paused"}
    assert "The gateway is down." in harness.far.taken["slack"][0].body.decode()
