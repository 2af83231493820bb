"""Stored answers, budgets and the ledger, on each database."""

import asyncio
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from llm_gateway_svc.attempts import Attempt, Charge, Outcome
from llm_gateway_svc.ledger import tables
from llm_gateway_svc.ledger.store import CallClaim, Store, today
from llm_gateway_svc.ledger.transactions import Transactions
from rootward.binding import request_hash
from rootward.common.v1 import error_pb2 as reasons
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import CallerError, LimitError, ModelError, OutageError
from rootward.gateway.v1 import gateway_pb2 as api
from rootward.gateway.v1.gateway_pb2 import GetUsageRequest, Partition
from rootward.runtime.database import writing
from tests.support.gateway import profile, request, running_gateway, write_config
from tests.support.postgres import running_postgres
from tests.support.providers import Raw, Says, until

CLAIM = CallClaim("default", "r1", "hash", "scope", "purpose", "first")
BEGUN = Attempt("default", "default", "m", today(), Charge(2000, Decimal("0.011")), None)
ENDED = replace(BEGUN, outcome=Outcome.COMPLETE, charge=Charge(1100, Decimal("0.002")), cost=Decimal("0.002"))


@pytest.fixture
def replica(start, database_url):
    return partial(start, database_url=database_url)


@pytest.fixture
def store(database_url):
    """One whose leases have always just run out."""
    store = Store(database_url, keep_seconds=3600, lease_seconds=-1)
    yield store
    store.engine.dispose()


@pytest.fixture
def run(store):
    def run(transaction, *arguments):
        with writing(store.engine) as db:
            return transaction(*arguments, db)

    return run


def test_the_migrations_make_the_tables(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "gateway_version"})
        assert [change for change in compare_metadata(context, tables.metadata) if change[0] != "remove_index"] == []


async def test_duplicates_on_any_replica_share_one_call(providers, replica):
    providers.open.clear()
    replicas, asked = [await replica(), await replica()], request()
    calls = [asyncio.create_task(each.complete(asked)) for each in replicas * 5]
    await providers.has_seen(1)
    providers.open.set()
    answers = [*await asyncio.gather(*calls), await (await replica()).complete(asked)]
    assert sorted(answer.stored for answer in answers) == [False] + [True] * 10
    assert {(a.text, a.usage.cost_usd, a.request_hash) for a in answers} == {("An answer.", 0.002, request_hash(asked))}
    assert len(providers.seen) == (await replicas[0].ledger()).attempts == 1


async def test_an_id_is_bound_to_its_content_within_its_tenant(providers, replica):
    gateway = await replica()
    await gateway.complete(request("One.", request_id="r"))
    await gateway.complete(request("One.", request_id="s", response_schema={"name": "a", "schema": "{}"}))
    for other in (
        request("Two.", request_id="r"),
        request("One.", request_id="r", partition=Partition(scope="other")),
        request("One.", request_id="s", response_schema={"name": "a", "schema": '{"type": "object"}'}),
    ):
        with pytest.raises(CallerError) as raised:
            await gateway.complete(other)
        assert raised.value.reason == reasons.ERROR_REASON_ID_REUSED
    assert (await gateway.complete(request("One.", request_id="r", limit=Spend(tokens=1)))).stored
    assert not (await gateway.complete(request("One.", request_id="r", tenant="other"))).stored


async def abandon(gateway, providers, asked):
    """Hang up while the provider is at work."""
    providers.open.clear()
    call = asyncio.create_task(gateway.complete(asked))
    await providers.has_seen(1)
    call.cancel()
    await gateway.ledger()  # The server has heard of it by the time it answers this.


async def test_an_answer_is_stored_when_its_caller_has_gone(providers, replica):
    gateway, asked = await replica(), request()
    await abandon(gateway, providers, asked)
    providers.open.set()
    await until(lambda: gateway.metric("calls_total"))
    assert (await (await replica()).complete(asked)).stored and len(providers.seen) == 1


async def test_a_failure_that_nobody_heard_of_is_charged_to_the_next_call(providers, replica):
    providers.script = [Says(ending="error")]
    gateway, asked = await replica(profile(providers, attempts=1)), request()
    await abandon(gateway, providers, asked)
    providers.open.set()
    assert (await (await replica()).complete(asked)).charged.cost_usd == 0.004


async def test_a_stop_enters_what_was_in_flight_as_lost(providers, replica, tmp_path, database_url):
    config, asked = write_config(tmp_path, profile(providers)), request()
    async with running_gateway(tmp_path, config=config, database_url=database_url) as gateway:
        await abandon(gateway, providers, asked)
    assert gateway.metric("attempts_total", outcome="lost") == 1
    providers.open.set()
    answer = await (await replica()).complete(asked)
    assert (answer.usage.unknown_cost_attempts, answer.usage.known_cost_usd, answer.charged.cost_usd) == (
        1,
        0.002,
        0.013,
    )


async def test_a_budget_holds_across_replicas(providers, replica):
    providers.open.clear()
    replicas = [await replica(tenants={"shop": {"daily_budget_usd": 0.055}}) for _ in range(2)]
    calls = [asyncio.create_task(each.complete(request(tenant="shop"))) for each in replicas * 25]
    await until(lambda: sum(call.done() for call in calls) + len(providers.seen) == 50)
    providers.open.set()
    refusals = [
        result for result in await asyncio.gather(*calls, return_exceptions=True) if isinstance(result, Exception)
    ]
    assert len(providers.seen) == 5
    assert [refusal.reason for refusal in refusals] == [reasons.ERROR_REASON_BUDGET_EXHAUSTED] * 45
    assert sum(each.metric("requests_total") for each in replicas) == 50, "the client must not retry"
    assert (await replicas[0].complete(request(tenant="shop"))).text, "what was reserved and not used is free again"


async def test_a_failed_call_frees_its_reservation(providers, replica):
    providers.script = [Raw(400)]
    gateway = await replica(daily_budget_usd=0.011)
    with pytest.raises(ModelError):
        await gateway.complete(request())
    await gateway.complete(request())
    with pytest.raises(LimitError, match=r"0\.0020 of 0\.011 USD"):
        await gateway.complete(request())
    assert (await gateway.complete(request(tenant="another"))).text
    later = await replica(daily_budget_usd=0.011)
    await until(lambda: later.metric("daily_spend_usd") == 0.002)


async def test_answers_expire_and_the_ledger_stays(providers, replica):
    gateway = await replica(keep_answers_days=1e-9)
    for text in ("One.", "Two."):
        assert not (await gateway.complete(request(text, request_id="r", partition=Partition(scope="s")))).stored
        await asyncio.sleep(0.01)
    assert (await gateway.ledger()).usage.cost_usd == 0.004
    assert await gateway.forget_answers("s") == 0


async def test_forgetting_takes_one_tenants_scope_even_in_flight(providers, replica):
    gateway = await replica()
    owners = [("a", "case"), ("a", "other"), ("b", "case"), ("a", "case")]
    *asked, slow = [request(tenant=tenant, partition=Partition(scope=scope)) for tenant, scope in owners]
    await asyncio.gather(*map(gateway.complete, asked))
    providers.open.clear()
    call = asyncio.create_task(gateway.complete(slow))
    await providers.has_seen(4)
    assert await gateway.forget_answers("case", tenant="a") == 2
    providers.open.set()
    await call
    assert (await gateway.ledger()).usage.cost_usd == 0.008
    assert [(await gateway.complete(each)).stored for each in (*asked, slow)] == [False, True, True, False]


async def test_usage_is_grouped_and_filtered(providers, replica):
    gateway = await replica()
    for tenant, scope, purpose in [("a", "s1", "p"), ("a", "s1", "p"), ("a", "s2", "q"), ("b", "s1", "p")]:
        await gateway.complete(request(tenant=tenant, partition=Partition(scope=scope, purpose=purpose)))
    usage = await gateway.usage(GetUsageRequest(group_by=api.Dimension.values()[1:], first_day="2020-01-01"))
    assert [(*group.keys[1:], group.usage.cost_usd) for group in usage.groups] == [
        ("a", "s1", "p", "openai-compatible:small", "default", 0.004),
        ("a", "s2", "q", "openai-compatible:small", "default", 0.002),
        ("b", "s1", "p", "openai-compatible:small", "default", 0.002),
    ]
    day = usage.groups[0].keys[0]
    filters = [{"first_day": day}, {"tenant": "a"}, {"tenant": "a", "scope": "s2"}, {"last_day": "2020-01-01"}]
    assert [(await gateway.ledger(**each)).usage.calls for each in filters] == [4, 3, 1, 0]
    with pytest.raises(CallerError, match="first_day"):
        await gateway.ledger(first_day="20260101")


def test_a_transaction_that_is_repeated_counts_once(store, run):
    run(store.claim, CLAIM)
    bill = run(store.claim, CLAIM).bill
    for _ in range(2):
        run(store.begin, CLAIM, bill, BEGUN, BEGUN.charge.usd)
    assert run(store.charged_today) == {"default": Decimal("0.011")}
    for _ in range(2):
        run(store.end, CLAIM, bill, BEGUN, ENDED, b"answer")
    assert run(store.charged_today) == {"default": Decimal("0.002")}


def test_only_a_new_request_is_opened_and_that_counts_once(store, run):
    assert (
        run(store.open, CLAIM, BEGUN, BEGUN.charge.usd) == run(store.open, CLAIM, BEGUN, BEGUN.charge.usd) is not None
    )
    assert run(store.open, replace(CLAIM, holder="second"), BEGUN, None) is None
    assert run(store.charged_today) == {"default": Decimal("0.011")}


def test_renewal_keeps_only_the_leases_of_its_own_holders(store, run, database_url):
    claims = [replace(CLAIM, request_id=name, holder=f"holder{name}") for name in ('a"é', "1", "taken")]
    for claim in claims:
        run(store.claim, claim)
    run(store.claim, replace(claims[2], holder="second"))
    lasting = Store(database_url, keep_seconds=3600, lease_seconds=3600)
    lasting.engine.dispose()
    run(lasting.renew, claims)
    assert [run(store.claim, replace(claim, holder="third")) is None for claim in claims] == [True, True, False]


def test_a_holder_that_was_taken_for_dead_still_enters_its_cost_and_one_answer_wins(store, run):
    second = replace(CLAIM, holder="second")
    first_bill = run(store.claim, CLAIM).bill
    run(store.begin, CLAIM, first_bill, BEGUN, None)
    granted = run(store.claim, second)
    assert granted.newly_lost == granted.bill.attempts == [replace(BEGUN, outcome=Outcome.LOST)]
    with pytest.raises(OutageError, match="taken over"):
        run(store.begin, CLAIM, first_bill, BEGUN, None)
    run(store.begin, second, granted.bill, BEGUN, None)
    assert run(store.end, CLAIM, first_bill, BEGUN, ENDED, b"first") is None
    assert run(store.end, second, granted.bill, BEGUN, ENDED, b"second") == b"first"
    assert run(store.charged_today) == {"default": Decimal("0.004")}


def test_the_sweep_finds_what_a_dead_replica_left(store, run):
    run(store.begin, CLAIM, run(store.claim, CLAIM).bill, BEGUN, None)
    assert [run(store.sweep), run(store.sweep)] == [[replace(BEGUN, outcome=Outcome.LOST)], []]


async def test_a_transaction_that_fails_or_is_abandoned_leaves_the_others_whole(store, run):
    def reserve(number, db):
        claim = replace(CLAIM, request_id=str(number), holder=str(number))
        store.begin(claim, store.claim(claim, db).bill, BEGUN, Decimal(0) if number % 3 else None, db)
        return number

    with closing(Transactions(store.engine)) as transactions:
        writes = [asyncio.create_task(transactions.write(partial(reserve, number))) for number in range(12)]
        await asyncio.sleep(0)
        writes.pop(10).cancel()
        results = await asyncio.gather(*writes, return_exceptions=True)
    assert [result for result in results if not isinstance(result, LimitError)] == [0, 3, 6, 9]
    assert run(store.charged_today) == {"default": 4 * BEGUN.charge.usd} and len(run(store.sweep)) == 4


async def test_a_paid_answer_outlasts_a_restart_of_postgresql(providers, tmp_path):
    with running_postgres() as postgres:
        config, asked = write_config(tmp_path, profile(providers)), request()
        async with running_gateway(tmp_path, config=config, database_url=postgres.new_database()) as gateway:
            providers.open.clear()
            call = asyncio.create_task(gateway.complete(asked))
            await providers.has_seen(1)
            await asyncio.to_thread(postgres.stop)
            providers.open.set()
            await until(lambda: gateway.metric("attempt_duration_seconds_count"))
            await asyncio.to_thread(postgres.start)
            assert (await call).text and (await gateway.complete(asked)).stored
            await gateway.complete(request())
            assert (await gateway.ledger()).usage.cost_usd == 0.004


async def test_a_failure_that_duplicates_share_is_billed_to_one_of_them(providers, replica):
    providers.script = [Says(ending="error")]
    providers.open.clear()
    gateway, asked = await replica(profile(providers, attempts=1)), request()
    calls = [asyncio.create_task(gateway.complete(asked)) for _ in range(3)]
    await providers.has_seen(1)
    await gateway.ledger()  # The duplicates have arrived by the time it answers this.
    providers.open.set()
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert len({str(error) for error in errors}) == len(providers.seen) == 1
    assert [bill.charged.cost_usd for error in errors if (bill := error.attachment(api.FailedCall))] == [0.002]
