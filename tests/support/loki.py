"""A stand-in for Loki, written from its documented HTTP API. It knows selectors, `|=` and one kind of metric query."""

import re
from collections import defaultdict
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

LOG_QUERY = r'\{(?P<label>\w+)(?P<operator>=~?)"(?P<value>[^"]*)"\}(?: \|= "(?P<text>[^"]*)")?'
METRIC_QUERY = rf"sum by \((?P<by>\w+)\) \(count_over_time\({LOG_QUERY}\s*\[(?P<minutes>\d+)m\]\)\)"


class Loki:
    """`entries` are (nanoseconds, labels, line). Set `instead` to a handler that answers every request."""

    def __init__(self, entries, max_entries):
        self.entries = sorted(entries, key=lambda entry: entry[0])
        self.max_entries = max_entries
        self.requests = []
        self.instead = None
        self.url = ""

    async def handle(self, request):
        self.requests.append(request)
        if self.instead:
            return await self.instead(request)
        start, end = (int(request.query.get(name, 0)) for name in ("start", "end"))
        held = [entry for entry in self.entries if start <= entry[0] < end]
        if request.path == "/loki/api/v1/labels":
            return _success(sorted({name for _, labels, _ in held for name in labels}))
        if named := re.fullmatch(r"/loki/api/v1/label/(\w+)/values", request.path):
            return _success(sorted({labels[named[1]] for _, labels, _ in held if named[1] in labels}))
        if request.path != "/loki/api/v1/query_range":
            return web.Response(status=404, text="404 page not found")
        if query := re.fullmatch(METRIC_QUERY, request.query["query"]):
            return self._matrix(query, range(start, end + 1, int(float(request.query["step"]) * 1e9)))
        if query := re.fullmatch(LOG_QUERY, request.query["query"]):
            return self._streams(_matching(held, query), request.query)
        return web.Response(status=400, text="parse error at line 1, col 1: syntax error")

    def _streams(self, entries, parameters):
        limit = int(parameters.get("limit", 100))
        if limit > self.max_entries:
            passed = f"limit > max_entries_limit_per_query ({limit} > {self.max_entries})"
            return web.Response(status=400, text=f"max entries limit per query exceeded, {passed}")
        streams = defaultdict(list)
        for moment, labels, line in entries[:: 1 if parameters.get("direction") == "forward" else -1][:limit]:
            streams[tuple(labels.items())].append([str(moment), line])
        result = [{"stream": dict(labels), "values": values} for labels, values in streams.items()]
        return _success({"resultType": "streams", "result": result, "stats": {}})

    def _matrix(self, query, steps):
        groups, span = defaultdict(list), int(query["minutes"]) * 60 * 10**9
        for moment, labels, _ in _matching(self.entries, query):
            groups[labels[query["by"]]].append(moment)
        result = []
        for group, moments in groups.items():
            counts = ((step, sum(step - span < moment <= step for moment in moments)) for step in steps)
            values = [[step / 1e9, str(count)] for step, count in counts if count]
            result.append({"metric": {query["by"]: group}, "values": values})
        return _success({"resultType": "matrix", "result": result, "stats": {}})


def _matching(entries, query):
    pattern = query["value"] if query["operator"] == "=~" else re.escape(query["value"])
    return [
        (moment, labels, line)
        for moment, labels, line in entries
        if re.fullmatch(pattern, labels.get(query["label"], "")) and (query["text"] or "") in line
    ]


def _success(data):
    return web.json_response({"status": "success", "data": data} if data else {"status": "success"})


@asynccontextmanager
async def running_loki(entries=(), max_entries=5000):
    loki = Loki(entries, max_entries)
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", loki.handle)
    async with TestServer(application, host="127.0.0.1") as server:
        loki.url = f"http://127.0.0.1:{server.port}"
        yield loki
