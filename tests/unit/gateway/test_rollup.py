import random
from decimal import Decimal

from sqlalchemy import func, insert, select

from llm_gateway_svc import upkeep
from llm_gateway_svc.attempts import Outcome
from llm_gateway_svc.ledger import rollup
from llm_gateway_svc.ledger.store import Store, today
from llm_gateway_svc.ledger.tables import TOKENS, attempts
from llm_gateway_svc.ledger.usage import DIMENSIONS, sum_usage
from rootward.gateway.v1.gateway_pb2 import DIMENSION_SCOPE, GetUsageRequest
from rootward.runtime.database import reading, writing
from tests.support.deployment import eventually

BY_ALL_BUT_SCOPE = GetUsageRequest(group_by=[each for each in DIMENSIONS if each != DIMENSION_SCOPE])


def attempt(rng, number, tenant, day):
    money = {name: Decimal(rng.randrange(-99, 10**9)).scaleb(-12) for name in ("net_cache_savings", "model_savings")}
    return {
        **{name: rng.choice("xy") for name in ("scope", "purpose", "profile", "model", "request_id")},
        **{name: rng.randrange(10**6) for name in (*TOKENS, "charged_tokens")},
        **money,
        "bill": str(number),
        "number": 0,
        "day": day,
        "started_at": 0,
        "tenant": tenant,
        "outcome": rng.choice([each for each in Outcome if each != Outcome.IN_FLIGHT]).value,
        "estimated": rng.random() < 0.1,
        "cost": None if rng.random() < 0.1 else Decimal(rng.randrange(10**11)).scaleb(-12),
    }


async def test_old_attempts_past_the_limit_are_rolled_up_and_every_sum_stays(start, database_url, monkeypatch):
    monkeypatch.setattr(rollup, "MAX_ATTEMPTS_OF_A_TENANT", 20)
    monkeypatch.setattr(rollup, "BATCH", 7)
    monkeypatch.setattr(upkeep, "ROLL_UP_SECONDS", 0.05)
    rng, engine = random.Random(1), Store(database_url, 60).engine
    days = (
        [("big", "2024-01-01"), ("big", "2024-01-02")] * 40 + [("big", today())] * 25 + [("small", "2024-01-01")] * 20
    )
    with writing(engine) as db:
        db.execute(insert(attempts), [attempt(rng, number, *each) for number, each in enumerate(days)])
        before = sum_usage(BY_ALL_BUT_SCOPE, db)

    async def only_the_recent_and_the_few_are_left():
        with reading(engine) as db:
            counts = db.execute(select(attempts.c.tenant, func.count()).group_by(attempts.c.tenant)).all()
        return dict(counts) == {"big": 25, "small": 20}

    for _ in range(2):
        await start(database_url=database_url)
    await eventually(only_the_recent_and_the_few_are_left)
    with reading(engine) as db:
        assert sum_usage(BY_ALL_BUT_SCOPE, db) == before
    assert before.total.attempts == len(days)
    engine.dispose()
