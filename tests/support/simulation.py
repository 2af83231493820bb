"""A small simulated shop whose telemetry, with a chosen fault, goes straight into a database."""

import json
import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib.resources import files

import duckdb

from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Window

START = datetime.fromisoformat("2031-03-04T10:00:00")
BASELINE, WINDOW = 600, 180  # seconds
CALLS = {
    "web": ["orders", "catalog", "search", "reviews"],
    "orders": ["billing", "mail"],
    "billing": ["ledger"],
    **{leaf: [] for leaf in ("catalog", "search", "reviews", "mail", "ledger")},
}
HOSTS = {"rack-a": ["web", "orders", "billing", "reviews"], "rack-b": ["catalog", "search", "mail", "ledger"]}


@dataclass
class Simulation:
    fault: str = ""
    at: str = ""
    begins: float = 0  # seconds after the stated start
    ends: float = float("inf")
    drifting: str = ""  # a component whose CPU and own latency rose long before the incident
    traced: bool = False
    graph: bool = True
    scale: float = 1.0
    names: dict = field(default_factory=dict)
    seed: int = 0
    complaint: str = ""
    extra: dict = field(default_factory=dict)  # further rows, by table

    def telemetry(self, folder):
        self.random = random.Random(self.seed)
        self.rows = {"metrics": [], "spans": [], "logs": [], "edges": [], "placement": [], "documents": []}
        self._fill()
        return self._store(folder)

    def _fill(self):
        for second in range(-BASELINE, WINDOW, 15):
            self._measure(second)
        for second in range(-WINDOW, WINDOW, 4) if self.traced else ():
            self._serve("web", second, second, None)
        self._place(CALLS, HOSTS)

    def _place(self, calls, hosts):
        if self.graph:
            self.rows["edges"] = [{"caller": a, "callee": b} for a in calls for b in calls[a]]
        self.rows["placement"] = [{"component": name, "host": host} for host in hosts for name in hosts[host]]

    def _has(self, fault, component, second):
        return (self.fault, self.at) == (fault, component) and self.begins <= second < self.ends

    def _noise(self):
        return self.random.lognormvariate(0, 0.08)

    def _own_ms(self, component, second):
        slowed = self._has("slow", component, second) or self._has("cpu", component, second)
        return (300 if slowed else 5) * (4 if component == self.drifting and second > -250 else 1)

    def _latency(self, component, second):
        host = next(host for host in HOSTS if component in HOSTS[host])
        network = 400 if self._has("host network", host, second) else 0
        return self._own_ms(component, second) + network + sum(self._latency(name, second) for name in CALLS[component])

    def _success(self, component, second):
        own = 0.7 if self._has("errors", component, second) else 1
        return own * min((self._success(name, second) for name in CALLS[component]), default=1)

    def _measure(self, second):
        for name in CALLS:
            if self._has("crash", name, second):
                continue
            hot = self._has("cpu", name, second) or (name == self.drifting and second > -250)
            cut_off = any(
                name == callees[-1] and self._has("cut off", caller, second)
                for caller, callees in CALLS.items()
                if callees
            )
            values = {
                "cpu_cores": (1.9 if hot else 0.1) * self._noise(),
                "heap_bytes": 2e8 * (1 + (second + 10) / 10 if self._has("leak", name, second) else 1) * self._noise(),
                "pool_waiters": 12 * self._noise() if self._has("pool", name, second) else 0,
                "latency_p90": self._latency(name, second) * self._noise(),
                "success_rate": self._success(name, second),
                "requests": 0 if cut_off else 40 * self._noise(),
            }
            self.rows["metrics"] += [
                {"time": time_at(second), "component": name, "metric": metric, "value": value * self.scale}
                for metric, value in values.items()
            ]
            lines = [("INFO", f"served {self.random.randrange(900)} requests")]
            lines += [("ERROR", f"certificate {self.random.randrange(900)} expired")] * self._has(
                "error log", name, second
            )
            self.rows["logs"] += [
                {"time": time_at(second), "component": name, "level": level, "message": text} for level, text in lines
            ]

    def _span(self, trace, second, parent, component, operation):
        span = {
            "trace_id": str(trace),
            "span_id": str(len(self.rows["spans"])),
            "parent_id": parent and parent["span_id"],
        }
        span |= {"component": component, "operation": operation, "start_time": time_at(second), "error": False}
        self.rows["spans"].append(span)
        return span

    def _serve(self, component, trace, second, parent):
        span = self._span(trace, second, parent, component, f"handle {component}")
        elapsed = self._own_ms(component, trace) * self._noise()
        if not self._has("early return", component, trace):
            self._span(trace, second, span, component, "validate")["duration_ms"] = 0.1
        for callee in CALLS[component]:
            call = self._span(trace, second + elapsed / 1000, span, component, f"call {callee}")
            gap = 500 if self._has("gap", callee, trace) or self._has("gap", component, trace) else 1
            call["duration_ms"] = gap * self._noise() + self._serve(callee, trace, second + elapsed / 1000, call)
            elapsed += call["duration_ms"]
        span["duration_ms"], span["error"] = elapsed, self._has("failed spans", component, trace)
        return elapsed

    def _store(self, folder):
        with duckdb.connect(folder / "telemetry.duckdb") as database:
            database.execute((files("evidence_svc.store") / "schema.sql").read_text())
            for table, rows in self.rows.items():
                if rows := [self._renamed(row) for row in rows + self.extra.get(table, [])]:
                    path = folder / f"{table}.json"
                    path.write_text(json.dumps(rows))
                    database.execute(
                        f"INSERT INTO {table} BY NAME SELECT * FROM read_json(?, sample_size = -1)", [str(path)]
                    )
        return Telemetry(folder / "telemetry.duckdb", Window(START, START + timedelta(seconds=WINDOW), self.complaint))

    def _renamed(self, row):
        naming = ("component", "caller", "callee", "host")
        return {column: self.names.get(value, value) if column in naming else value for column, value in row.items()}


def time_at(second):
    return (START + timedelta(seconds=second)).isoformat(" ", "microseconds")


def series(component, metric, before, during, peer=None):
    return [
        {"time": time_at(second), "component": component, "peer": peer, "metric": metric}
        | {"value": before if second < 0 else during}
        for second in range(-BASELINE, WINDOW, 15)
    ]
