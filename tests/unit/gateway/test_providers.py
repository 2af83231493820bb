"""Each provider's real SDK, against a server that refuses what the provider refuses."""

import json
import logging
import socket

import pytest

from consolidator_svc.roles import ROLES
from consolidator_svc.schema import schema_of
from rootward.errors import ModelError, OutageError
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1.gateway_pb2 import FailedCall, Message, Partition, ResponseSchema
from tests.support.gateway import profile, request, running_gateway
from tests.support.providers import KEY, HangsUp, Raw, Says

OPENAI, ANTHROPIC, GEMINI = "openai:gpt-5.6", "anthropic:claude-sonnet-4-5", "gemini:gemini-3.8-flash"
COMPATIBLE = "openai-compatible:gpt-4o"
every_provider = pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI, COMPATIBLE])

SCHEMA = {
    "type": "object",
    "properties": {"score": {"type": "integer", "minimum": 1}},
    "required": ["score"],
    "additionalProperties": False,
}
CONVERSATION = [
    Message(role="system", content="Rules.", cache_breakpoint=True),
    *(Message(role="user", content=f"Note {number}.", cache_breakpoint=True) for number in range(4)),
    Message(role="user", content="Question?"),
    Message(role="assistant", content=" "),
    Message(role="user", content="Again?"),
]


def structured(**fields):
    form = ResponseSchema(name="short_step", schema=json.dumps(SCHEMA))
    return request(messages=CONVERSATION, response_schema=form, **fields)


@pytest.mark.parametrize(
    ("model", "low_thinking"),
    [
        ("openai:gpt-4o", None),
        ("openai:gpt-5-mini", '"reasoning_effort": "low"'),
        ("openai:gpt-5.4", '"reasoning_effort": "none"'),
        ("openai:gpt-5.6", '"reasoning_effort": "low"'),
        ("anthropic:claude-haiku-4-5", None),
        ("anthropic:claude-sonnet-5-5", '"effort": "low"'),
        ("gemini:gemini-2.5-flash", '"thinking_budget": 512'),
        ("gemini:gemini-3.8-flash", '"thinking_level": "LOW"'),
        (COMPATIBLE, '"reasoning_effort": "low"'),
    ],
)
async def test_a_key_and_a_model_name_are_all_that_is_needed(providers, tmp_path, model, low_thinking):
    async with running_gateway(tmp_path, model=model, base_url=providers.url(model)) as gateway:
        answers = [await gateway.complete(structured(profile=name)) for name in ("default", "low_thinking")]
    assert all((each.text, each.model) == ("An answer.", model) and each.usage.cost_usd > 0 for each in answers)
    usual, low = (json.dumps(seen.body) for seen in providers.seen)
    assert "effort" not in usual and "thinking" not in usual and '"score"' in usual
    assert low_thinking in low if low_thinking else "effort" not in low


@every_provider
async def test_every_answer_schema_is_accepted(providers, start, model):
    gateway = await start(profile(providers, model))
    for role in ROLES:
        await gateway.complete(request(response_schema=ResponseSchema(name="role", schema=schema_of(role))))
    assert len(providers.seen) == len(ROLES)


async def test_openai_is_told_where_the_stable_text_ends(providers, start):
    await (await start(profile(providers, OPENAI))).complete(structured())
    body = providers.seen[0].body
    parts = [message["content"][0] for message in body["messages"]]
    assert [part["text"] for part in parts if "prompt_cache_breakpoint" in part] == [f"Note {n}." for n in range(4)]
    assert body["prompt_cache_options"] == {"mode": "explicit"}


async def test_anthropic_is_told_where_the_stable_text_ends(providers, start):
    await (await start(profile(providers, ANTHROPIC))).complete(structured())
    body = providers.seen[0].body
    (turn,) = body["messages"]
    assert [block["text"] for block in turn["content"] if "cache_control" in block] == [f"Note {n}." for n in range(4)]
    assert body["system"][0]["text"].startswith("[cache partition ") and body["system"][1]["text"] == "Rules."


async def test_a_compatible_server_gets_merged_messages_and_nothing_of_openais(providers, start, monkeypatch):
    for variable in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}\nauthorization: Bearer {KEY}")
    await (await start(profile(providers, COMPATIBLE))).complete(structured())
    (seen,) = providers.seen
    assert KEY not in str(seen) and "authorization" not in map(str.lower, seen.headers)
    assert [message["role"] for message in seen.body["messages"]] == ["system", "user"]
    assert seen.body["messages"][1]["content"].endswith("Note 3.\n\nQuestion?\n\nAgain?")
    assert seen.body["response_format"]["json_schema"] == {"name": "short_step", "strict": True, "schema": SCHEMA}
    assert len(seen.body["prompt_cache_key"]) == 32


async def test_a_profile_says_what_its_server_needs(providers, start, monkeypatch):
    monkeypatch.setenv("HOUSE_KEY", "house\n")
    settings = {"api_key_env": "HOUSE_KEY", "partition": "cache_salt", "structured_output": False}
    await (await start(profile(providers, **settings, extra_body={"top_k": 1}))).complete(structured())
    (seen,) = providers.seen
    assert seen.headers["Authorization"] == "Bearer house"
    assert seen.body.keys() == {"model", "messages", "max_tokens", "cache_salt", "top_k"}


@every_provider
async def test_partitions_differ_agree_on_every_replica_and_name_nobody(providers, start, model):
    owners = [
        ("acme:blue", "crab", "p"),
        ("acme", "blue:crab", "p"),
        ("zeta", "blue:crab", "p"),
        ("zeta", "blue:crab", "q"),
    ]
    for _ in range(2):
        replica = await start(profile(providers, model))
        for tenant, scope, purpose in owners:
            await replica.complete(request(tenant=tenant, partition=Partition(scope=scope, purpose=purpose)))
    bodies = [json.dumps(seen.body) for seen in providers.seen]
    assert bodies[:4] == bodies[4:] and len(set(bodies)) == 4
    assert not [name for name in ("acme", "blue", "crab", "zeta") if name in str(providers.seen)]


async def test_two_profiles_of_one_model_share_no_partition(providers, start):
    gateway = await start(profiles=dict.fromkeys(("default", "other"), profile(providers)))
    for name in ("default", "other"):
        await gateway.complete(request(profile=name))
    assert len({seen.body["prompt_cache_key"] for seen in providers.seen}) == 2


@pytest.mark.parametrize("model", [ANTHROPIC, "openai-compatible:claude-sonnet-4-5", "openai:gpt-5.6"])
async def test_cached_tokens_are_priced_once(providers, start, model):
    providers.usual = Says(fresh=3, written=12_304, output=550)
    prices = {"gpt-5.6": {"input": 3, "cache_write": 3.75, "output": 15}}
    gateway = await start(profile(providers, model), prices=prices)
    usage = (await gateway.complete(request())).usage
    assert (usage.cost_usd, usage.input_tokens, usage.cache_write_tokens) == (0.054399, 12_307, 12_304)
    ledger = await gateway.ledger()
    assert (ledger.usage, ledger.cache_savings_usd) == (usage, -0.009228)
    assert gateway.metric("cache_write_premium_usd_total") == 0.009228


@every_provider
async def test_usage_means_the_same_for_every_provider(providers, start, model):
    providers.usual = Says(fresh=600, cached=400, output=70, reasoning=30)
    gateway = await start(profile(providers, model), prices={model: {"input": 2, "cached_input": 0.5, "output": 10}})
    usage = (await gateway.complete(request())).usage
    counts = (usage.input_tokens, usage.cached_input_tokens, usage.output_tokens, usage.reasoning_tokens)
    assert (counts, usage.cost_usd, usage.estimated) == ((1000, 400, 100, 30), 0.0024, False)
    kinds = ("fresh", "cached", "cache_write", "output", "reasoning")
    assert [gateway.metric("tokens_total", kind=kind) for kind in kinds] == [600, 400, 0, 70, 30]
    assert gateway.metric("cache_savings_usd_total") == 0.0006


@every_provider
async def test_each_ending_is_typed_and_billed(providers, start, model):
    gateway = await start(profile(providers, model))
    providers.script = [Says("{", "truncated"), Says("", "refused"), Says(""), Says("", "truncated"), Says("é\0 \n")]
    answers = [await gateway.complete(request()) for _ in range(5)]
    endings = [api.Ending.Name(answer.ending).removeprefix("ENDING_") for answer in answers]
    assert endings == ["TRUNCATED", "REFUSED", "EMPTY", "TRUNCATED", "COMPLETE"]
    assert all(answer.usage.cost_usd > 0 for answer in answers) and answers[-1].text == "é\0 \n"


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (OPENAI, Says().as_openai() | {"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}),
        (GEMINI, {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 9}}),
        (COMPATIBLE, Says().as_openai() | {"choices": [{"message": None, "finish_reason": "content_filter"}]}),
        (COMPATIBLE, {"error": {"code": "content_filter", "message": "The prompt was filtered."}}),
    ],
)
async def test_refusals_in_other_forms(providers, start, model, body):
    providers.usual = Raw(400 if "error" in body else 200, body)
    assert (await (await start(profile(providers, model))).complete(request())).ending == api.ENDING_REFUSED
    assert len(providers.seen) == 1


async def test_a_reply_in_parts_is_joined_without_its_thoughts(providers, start):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "An "}, {"type": "text", "text": "answer."}]
    providers.usual = Raw(200, Says(text=parts).as_openai())
    assert (await (await start()).complete(request())).text == "An answer."


@pytest.mark.parametrize("details", [None, {"reasoning_tokens": 900}])
async def test_reasoning_that_is_counted_in_the_total_alone_is_billed(providers, start, details):
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 2000}
    providers.usual = Raw(200, Says().as_openai() | {"usage": counts | {"completion_tokens_details": details}})
    usage = (await (await start()).complete(request())).usage
    assert (usage.output_tokens, usage.cost_usd) == (1000, 0.011)


@every_provider
@pytest.mark.parametrize(
    ("failure", "unknown"),
    [
        (Raw(500), 0),
        (Raw(502, "<h1>Bad gateway</h1>"), 0),
        (Raw(504), 3),
        (HangsUp(), 3),
        (Raw(200, "<h1>Sign in</h1>"), 3),
        (Raw(200, {}), 3),
    ],
    ids=["500", "502", "504", "hangs up", "a web page", "an empty object"],
)
async def test_retries_do_not_multiply(providers, start, model, failure, unknown):
    providers.usual = failure
    gateway = await start(profile(providers, model, attempts=3))
    with pytest.raises(OutageError, match=model) as raised:
        await gateway.complete(request())
    ledger, failed = await gateway.ledger(), raised.value.attachment(FailedCall)
    assert (len(providers.seen), ledger.attempts, gateway.metric("retries_total")) == (3, 3, 2)
    assert (failed.usage, failed.charged.tokens) == (ledger.usage, unknown * 2000)
    assert (failed.usage.unknown_cost_attempts, failed.usage.HasField("cost_usd")) == (unknown, not unknown)


@every_provider
async def test_a_server_that_is_not_listening_costs_nothing(providers, start, model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway = await start(profile(providers, model, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
        with pytest.raises(OutageError, match="onnect") as raised:
            await gateway.complete(request())
    failed = raised.value.attachment(FailedCall)
    assert (raised.value.dependency, failed.charged.tokens, failed.usage.HasField("cost_usd")) == (
        "model provider",
        0,
        True,
    )


@every_provider
async def test_a_redirect_is_not_followed(providers, start, model):
    providers.script = [Raw(307, headers={"Location": f"{providers.url(COMPATIBLE)}/chat/completions"})]
    with pytest.raises(ModelError, match="307"):
        await (await start(profile(providers, model))).complete(request())
    assert len(providers.seen) == 1


@pytest.mark.parametrize(
    ("model", "status", "error"),
    [
        (OPENAI, 429, {"type": "insufficient_quota"}),
        (OPENAI, 429, {"code": "project_spend_limit_exceeded"}),
        (ANTHROPIC, 429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
        (GEMINI, 429, {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}),
        (COMPATIBLE, 402, {}),
        (COMPATIBLE, 200, {"code": 402}),
    ],
)
async def test_out_of_money_is_one_call_and_then_the_fallback(providers, start, model, status, error):
    providers.script = [Raw(status, {"error": {"message": "No money.", **error}})]
    gateway = await start(profile(providers, model, fallbacks=[profile(providers)]))
    assert (await gateway.complete(request())).model == "openai-compatible:small"
    assert len(providers.seen) == 2
    assert gateway.metric("attempts_total", outcome="out_of_quota") == gateway.metric("fallbacks_total") == 1


@pytest.mark.parametrize(
    ("model", "failure", "seconds"),
    [
        (OPENAI, Raw(429, headers={"Retry-After": "1"}), 1),
        (COMPATIBLE, Raw(429, headers={"retry-after-ms": "200"}), 0.2),
        (ANTHROPIC, Raw(529, headers={"retry-after": "0.2"}), 0.2),
        (GEMINI, Raw(429, {"error": {"details": [{"retryDelay": "0.2s"}]}}), 0.2),
    ],
)
async def test_the_wait_that_a_provider_asks_for_is_kept(providers, start, model, failure, seconds):
    providers.script = [failure]
    await (await start(profile(providers, model))).complete(request())
    first, second = providers.seen
    assert second.at - first.at >= seconds


@pytest.mark.parametrize(
    ("model", "failure"),
    [
        (ANTHROPIC, Says(ending="schema_enforcement_failed")),
        (GEMINI, Says(ending="MALFORMED_RESPONSE")),
        (COMPATIBLE, Says(ending="error")),
        (COMPATIBLE, Raw(500, {"error": {"message": "It broke."}, "usage": Says().as_openai()["usage"]})),
    ],
)
async def test_a_billed_failure_counts(providers, start, model, failure):
    providers.script = [failure]
    gateway = await start(profile(providers, model), prices={model: {"input": 1, "output": 10}})
    answer = await gateway.complete(request())
    assert (answer.usage.calls, answer.usage.cost_usd, answer.charged.cost_usd) == (1, 0.004, 0.004)


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (COMPATIBLE, Raw(200, Says().as_openai() | {"usage": None})),
        *((model, Says(fresh=0, output=0)) for model in (OPENAI, ANTHROPIC, GEMINI)),
    ],
)
async def test_a_reply_with_no_counts_is_estimated_and_never_free(providers, start, model, reply):
    providers.usual = reply
    gateway = await start(profile(providers, model), prices={model: {"input": 1, "output": 10}})
    answer = await gateway.complete(request())
    assert answer.usage.estimated and not answer.usage.HasField("cost_usd")
    assert (answer.usage.input_tokens, answer.charged.cost_usd) == (186, 0.011)


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC, GEMINI])
async def test_a_refused_key_reaches_no_error_log_or_file(providers, start, model, monkeypatch, caplog, tmp_path):
    wrong = "sk-wrong-" + "9z" * 300
    monkeypatch.setenv("WRONG", wrong)
    caplog.set_level(logging.DEBUG)
    gateway = await start(profile(providers, model, api_key_env="WRONG"))
    with pytest.raises(ModelError, match=r"HTTP 401: Incorrect API key provided: \[key\]") as raised:
        await gateway.complete(request())
    assert len(providers.seen) == 1
    kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert "sk-wrong" not in f"{raised.value.to_status()}{caplog.text}{kept}"
