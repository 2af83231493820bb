"""A webhook receiver, Slack, GitHub and GitLab on loopback, written from their documents."""

import base64
import hashlib
import hmac
import json
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import TestServer

SECRET = "whsec_" + base64.b64encode(b"made up for the tests, and long").decode()
TOKEN = "made-up-tracker-token"
HOOK_PATH = "T0/B0/made-up-hook-path"
# What a destination can do instead of answering: act on the request, then drop the connection.
LOSE_THE_REPLY = object()
TABLES = {
    "webhook": 'url_env = "HOOK_URL"\nsecret_env = "HOOK_SECRET"',
    "slack": 'url_env = "SLACK_URL"',
    "github": 'api_url = "{url}"\nrepository = "acme/shop"\ntoken_env = "TRACKER_TOKEN"\nlabels = ["bug", "rca"]',
    "gitlab": 'api_url = "{url}/api/v4/"\nproject = "acme/shop"\ntoken_env = "TRACKER_TOKEN"\nlabels = ["bug", "rca"]',
}


def is_signed(headers, body, secret=SECRET):
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{body.decode()}"
    digest = hmac.new(base64.b64decode(secret[6:]), signed.encode(), hashlib.sha256).digest()
    is_fresh = abs(int(headers["webhook-timestamp"]) - time.time()) < 300
    return is_fresh and f"v1,{base64.b64encode(digest).decode()}" in headers["webhook-signature"].split(" ")


class Destinations:
    """By kind: `posts` has every POST, `taken` those that had an effect, and `mishaps` what the next ones meet."""

    def __init__(self):
        self.posts, self.taken, self.mishaps = defaultdict(list), defaultdict(list), defaultdict(list)
        self.url = ""
        self.keeps_issues_open = False

    @property
    def variables(self):
        urls = {"HOOK_URL": f"{self.url}/webhook/{HOOK_PATH}", "SLACK_URL": f"{self.url}/services/{HOOK_PATH}"}
        return urls | {"HOOK_SECRET": SECRET, "TRACKER_TOKEN": TOKEN}

    def config(self, folder, *kinds, more=""):
        path = folder / "destinations.toml"
        path.write_text("".join(f"[[{kind}]]\n{TABLES[kind].format(url=self.url)}\n{more}\n" for kind in kinds))
        return path

    def receiver(self, kind, check, status):
        async def receive(request):
            body = await request.read()
            post = SimpleNamespace(headers=request.headers, body=body, json=json.loads(body), time=time.time())
            self.posts[kind].append(post)
            mishap = self.mishaps[kind].pop(0) if self.mishaps[kind] else None
            if isinstance(mishap, web.Response):
                return mishap
            if request.content_type != "application/json" or not check(post):
                return web.Response(status=400, text="invalid_payload")
            self.taken[kind].append(post)
            if mishap is LOSE_THE_REPLY:
                request.transport.abort()
            return web.Response(status=status, text="ok")

        return receive

    def lister(self, kind, since, shows_closed):
        """Unless they are kept open, issues count as closed, as they may be by the time that anyone looks."""

        async def issues(request):
            if not _has_token(request):
                return web.Response(status=401)
            earliest = datetime.fromisoformat(request.query.get(since, "2000-01-01T00:00Z")).astimezone(UTC).timestamp()
            found = [
                each.json | {"number" if kind == "github" else "iid": number}
                for number, each in enumerate(self.taken[kind], 1)
                if each.time >= earliest
            ][::-1]
            found = found if shows_closed(request.query) or self.keeps_issues_open else []
            size, page = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
            link = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if found[page * size :] else {}
            return web.json_response(found[(page - 1) * size : page * size], headers=link)

        return issues


def _has_token(request):
    return request.headers.get("Authorization") == f"Bearer {TOKEN}"


def _suits_slack(post):
    limits = {"header": 150, "section": 3000}
    blocks = post.json["blocks"]
    return len(blocks) <= 50 and all(1 <= len(block["text"]["text"]) <= limits[block["type"]] for block in blocks)


def _suits_github(post):
    issue = post.json
    fits = 0 < len(issue["title"]) <= 256 and len(issue["body"]) <= 65_536
    return _has_token(post) and "User-Agent" in post.headers and fits and isinstance(issue["labels"], list)


def _suits_gitlab(post):
    return _has_token(post) and 0 < len(post.json["title"]) <= 255 and isinstance(post.json["labels"], str)


@asynccontextmanager
async def running_destinations():
    own, app = Destinations(), web.Application()
    # The project's path is one segment, so its slash must arrive encoded.
    github, gitlab = "/repos/acme/shop/issues", "/api/v4/projects/{project}/issues"
    app.add_routes(
        [
            web.post(f"/webhook/{HOOK_PATH}", own.receiver("webhook", lambda p: is_signed(p.headers, p.body), 202)),
            web.post(f"/services/{HOOK_PATH}", own.receiver("slack", _suits_slack, 200)),
            web.post(github, own.receiver("github", _suits_github, 201)),
            web.get(github, own.lister("github", "since", lambda query: query.get("state") in ("all", "closed"))),
            web.post(gitlab, own.receiver("gitlab", _suits_gitlab, 201)),
            web.get(gitlab, own.lister("gitlab", "updated_after", lambda query: query.get("state") != "opened")),
        ]
    )
    for kind, path in (("github comment", f"{github}/1/comments"), ("gitlab comment", f"{gitlab}/1/notes")):
        app.router.add_post(path, own.receiver(kind, lambda post: _has_token(post) and post.json["body"], 201))
        app.router.add_get(path, own.lister(kind, "since", lambda _: True))
    async with TestServer(app, host="127.0.0.1") as server:
        own.url = f"http://127.0.0.1:{server.port}"
        yield own
