"""The cost benchmark's caches and script. Sizes are in characters, so no tokenizer is needed."""

import json

import pytest

from benchmarks.cost.caches import AutomaticCache, BreakpointCache, Request
from benchmarks.cost.cases import BASELINE, LEAN, record_script
from benchmarks.cost.pricing import TARIFFS, bill
from benchmarks.cost.recording import Call, Recording, read_recording
from benchmarks.cost.script import Script
from llm_gateway_svc.attempts import Tokens
from rootward import datablocks
from rootward.gateway.v1.gateway_pb2 import Message

A, B, C, TAIL = "a" * 1000, "b" * 200, "c" * 30, "t" * 4
FIRST = Request((A, B, TAIL), marks=[1])


@pytest.mark.parametrize(
    ("cache", "sent", "billed"),
    [
        (BreakpointCache(1024, 20), Request((A, B, C, TAIL), [2]), Tokens(fresh=4, cached=1200, cache_write=30)),
        (BreakpointCache(1024, 1), Request((A, B, C, TAIL), [2]), Tokens(fresh=4, cache_write=1230)),
        (BreakpointCache(1024, 1), Request((A, B, C, TAIL), [1, 2]), Tokens(fresh=4, cached=1200, cache_write=30)),
        (BreakpointCache(512, 20), Request((A, C, TAIL), [1]), Tokens(fresh=4, cache_write=1030)),
        (BreakpointCache(1024, 20), Request((A, B, TAIL)), Tokens(fresh=1204)),
        (BreakpointCache(2048, 20), FIRST, Tokens(fresh=1204)),
        (AutomaticCache(1024, 128), Request((A, B[:170] + C)), Tokens(fresh=48, cached=1152)),
        (AutomaticCache(1024, 128), Request((A, C)), Tokens(fresh=1030)),
    ],
    ids=["lookback", "no lookback", "marked again", "never stored", "unmarked", "too short", "rounded", "under least"],
)
def test_a_second_request_is_billed_by_the_caches_rules(cache, sent, billed):
    assert cache.split(sent, [FIRST], len) == billed


def test_a_bill_counts_the_schema_and_shares_no_cache_between_partitions():
    messages = [Message(role="user", content=A * 2, cache_breakpoint=True), Message(role="user", content=TAIL)]
    calls = [Call("short_step", partition, B, messages, '{ "a": 1 }') for partition in ("one", "one", "two")]
    written, read, apart = bill(Recording(calls, [], accepted=False), TARIFFS[1], len)
    assert written.tokens == apart.tokens == Tokens(fresh=4, cache_write=2200, output=7)
    assert read.tokens == Tokens(fresh=4, cached=2200, output=7)
    assert read.usd < written.usd / 5


async def test_the_script_asks_and_finds_the_same_under_both_protocols(tmp_path):
    seen = []
    for variant in (BASELINE, LEAN):
        recording = read_recording(await record_script(Script(7), variant, tmp_path))
        framing, *steps = (json.loads(call.answer) for call in recording.calls)
        queries = [each.get("queries") for each in (*framing["hypotheses"], *(step.get("next", {}) for step in steps))]
        last = datablocks.parse("\n".join(message.content for message in recording.calls[-1].messages))
        findings = [finding for block in last if block.kind == "hypothesis" for finding in block.data["findings"]]
        seen.append(([*filter(None, queries)], findings))
        assert recording.accepted
    assert seen[0] == seen[1]
    assert [len(each) for each in seen[0]] == [7, 7]
