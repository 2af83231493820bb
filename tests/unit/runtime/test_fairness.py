import asyncio
import threading
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rootward.errors import LimitError
from rootward.runtime import fairness
from rootward.runtime.fairness import FairSlots
from rootward.runtime.jobs import JobPool, holding, interruptible, job_threads


def ask(slots, tenant):
    place = ExitStack()
    return place, place.enter_context(slots.request(tenant))


def test_each_tenant_leaves_room_for_the_next():
    slots = FairSlots(16)
    requests = {tenant: [ask(slots, tenant) for _ in range(20)] for tenant in "abcde"}
    assert [sum(granted.done() for _, granted in each) for each in requests.values()] == [8, 4, 2, 1, 1]


def test_tenants_take_turns_however_long_one_line_is():
    slots = FairSlots(1, keep_room=False)
    line, order = [(tenant, *ask(slots, tenant)) for tenant in "aaaabbc"], ""
    while line:
        (running,) = [each for each in line if each[2].done()]
        order += running[0]
        line.remove(running)
        running[1].close()
    assert order == "aabcaba"


def test_a_full_line_refuses_only_its_own_tenant(monkeypatch):
    monkeypatch.setattr(fairness, "MAX_WAITING", 1)
    slots = FairSlots(1)
    places = [ask(slots, tenant) for tenant in "aab"]
    with pytest.raises(LimitError, match="requests waiting"):
        ask(slots, "a")
    assert [granted.done() for _, granted in places] == [True, False, False]


@given(st.lists(st.sampled_from("abc") | st.integers(0, 9)), st.booleans())
def test_no_slot_is_lost_or_given_twice(moves, keep_room):
    slots, places = FairSlots(3, keep_room=keep_room), []
    for move in moves:
        if isinstance(move, str):
            places.append(ask(slots, move))
        elif places:
            places.pop(move % len(places))[0].close()
        held = sum(granted.done() for _, granted in places)
        assert held == 3 - slots.free <= 3
        assert held or not places


@pytest.mark.parametrize("where", ["its own thread", "a thread that it started", "a line"])
async def test_a_cancelled_job_has_stopped_when_its_caller_goes_on(where):
    began, interrupted, trace, slots = threading.Event(), threading.Event(), [], FairSlots(1)

    def block():
        with interruptible(interrupted.set):
            began.set()
            interrupted.wait()

    def work():
        try:
            if where == "a line":
                began.set()
                with holding(slots):
                    pass
            elif where == "its own thread":
                block()
            else:
                with job_threads(1) as threads:
                    threads.submit(block).result()
            trace.append("went on")
        finally:
            trace.append("ended")

    pool = JobPool(1, "test")
    with slots.request("b"):
        running, queued = (asyncio.create_task(pool.run("a", work)) for _ in range(2))
        await asyncio.to_thread(began.wait)
        queued.cancel()
        running.cancel()
        await asyncio.wait([running, queued])
    assert (trace, slots.free, await pool.run("a", lambda: 7)) == (["ended"], 1, 7)
