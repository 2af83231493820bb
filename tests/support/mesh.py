"""A simulated system with shared callees, whose latency percentiles are measured by the callers, as in a service mesh.

A delay on one component's network then shows in that component, in its callers and in its callees alike.
"""

from dataclasses import dataclass

from tests.support.simulation import BASELINE, WINDOW, Simulation, time_at

# Calls made for each request served.
CALLS = {
    "portal": {"feed": 1, "rates": 2, "stock": 2, "basket": 0.6, "promo": 0.5, "booking": 0.08, "courier": 0.15},
    "feed": {"stock": 1},
    "booking": {"basket": 1, "stock": 1, "rates": 1, "courier": 1, "cards": 1, "letters": 1},
    **{leaf: {} for leaf in ("rates", "stock", "basket", "promo", "courier", "cards", "letters")},
}
HOSTS = {
    "rack-a": ["portal", "rates", "stock", "basket"],
    "rack-b": ["feed", "promo", "booking", "courier", "cards", "letters"],
}


@dataclass
class Mesh(Simulation):
    """`at` is the component or host whose network is delayed."""

    def _fill(self):
        for second in range(-BASELINE // 4, WINDOW, 10):
            for name in CALLS:
                values = {f"latency_p{n}": self._percentile(name, n / 100, second) for n in (50, 90)}
                self.rows["metrics"] += [
                    {"time": time_at(second), "component": name, "metric": metric, "value": value * self._noise()}
                    for metric, value in (values | {"rps": _rate(name)}).items()
                ]
        self._place(CALLS, HOSTS)

    def _percentile(self, name, share, second):
        edges = sorted((self._edge_ms(caller, name, share, second), rate) for caller, rate in _incoming(name).items())
        remaining = share * _rate(name)
        return next(ms for ms, rate in edges if (remaining := remaining - rate) <= 0)

    def _edge_ms(self, caller, callee, share, second):
        faulty = HOSTS.get(self.at, [self.at]) if second >= self.begins else []
        waits = sum(
            max(1, calls) * self._edge_ms(callee, name, share, second)
            for name, calls in CALLS[callee].items()
            if calls > 1 - share
        )
        return 4 * share + waits + 500 * ((caller in faulty) != (callee in faulty))


def _incoming(name):
    return {caller: _rate(caller) * calls[name] for caller, calls in CALLS.items() if name in calls} or {"user": 40}


def _rate(name):
    return sum(_incoming(name).values())
