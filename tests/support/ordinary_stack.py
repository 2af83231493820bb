"""A simulated stack of ordinary software: a proxy, two traced services, a database and a cache with no spans."""

import json
from dataclasses import dataclass, field

from tests.support.simulation import WINDOW, Simulation, time_at

CALLS = {
    "db": {"db.system": "mysql", "server.address": "10.0.0.5", "server.port": 3306},
    "cache": {"db.system.name": "memcached", "server.address": "10.0.0.6", "server.port": 11211},
    "prices": {"url.full": "http://10.0.0.7:8000/prices/7"},
}
QUERY = "SELECT seat FROM tickets WHERE show_id = ?"


@dataclass
class Stack(Simulation):
    """What its fields describe holds from the start on."""

    errors: dict = field(default_factory=dict)  # the message with which calls to each callee fail
    waits: dict = field(default_factory=dict)  # how long they take, in ms
    arrives: bool = False  # whether `prices` still serves the calls that fail
    failing: str = ""  # a service whose requests fail with no message
    queries: int = 1
    version: str = "1.0.0"
    released: int = 0
    load: int = 1
    lines: tuple = ()  # (second, component, level, message)

    def _fill(self):
        for second in range(-WINDOW, WINDOW, 2):
            for request in range(self.load if second >= 0 else 1):
                self._request(second + request / 10)
        self.rows["logs"] += [
            {"time": time_at(second), "component": component, "level": level, "message": message}
            for second, component, level, message in self.lines
        ]
        self.rows["components"] = [{"component": "edge", "kind": "proxy"}]

    def _request(self, second):
        errors, waits = (self.errors, self.waits) if second >= 0 else ({}, {})
        fails = second >= 0 and bool(errors or self.failing)
        version = {"service.version": self.version if second >= self.released else "1.0.0"}
        root = self._span(second, second, None, "site", "GET /shows")
        elapsed = 3 * self._noise()
        for callee in ["cache", "prices", *["db"] * (self.queries if second >= 0 else 1)]:
            call = self._span(second, second, root, "site", "GET" if callee == "prices" else callee)
            said = {"status.message": errors[callee]} if callee in errors else {}
            asked = {"db.statement": QUERY} if callee == "db" else {}
            call["attributes"] = json.dumps(CALLS[callee] | version | said | asked | {"span.kind": "client"})
            call |= {"duration_ms": waits.get(callee, 4) * self._noise(), "error": callee in errors}
            elapsed += call["duration_ms"]
            if callee == "prices" and (self.arrives or callee not in errors):
                served = self._span(second, second, call, "prices", "GET /prices")
                served |= {
                    "duration_ms": 3 * self._noise(),
                    "attributes": '{"span.kind":"server","url.path":"/prices/7"}',
                }
                served["error"] = second >= 0 and self.failing == "prices"
                call["error"] |= served["error"]
        entry = {"span.kind": "server", "url.path": "/shows/3"}
        root |= {"duration_ms": elapsed, "error": fails, "attributes": json.dumps(entry | version)}
        status = 500 if fails else 200
        access = {"http.response.status_code": status, "url.path": "/shows/3", "duration_ms": elapsed + 1}
        self.rows["logs"].append(
            {"time": time_at(second), "component": "edge", "level": "ERROR" if fails else "INFO"}
            | {"message": f"GET /shows/3 {status}", "attributes": json.dumps(access)}
        )
