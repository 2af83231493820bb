"""Runs many cases on a cluster while each process in turn is killed and PostgreSQL is restarted."""

import asyncio
import io
import random
import time
from dataclasses import dataclass, field
from itertools import pairwise

from rootward.client import Client, OutageError
from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.policy_pb2 import Policy
from tests.support.cluster import Cluster, Provider
from tests.support.deployment import INCIDENT, eventually, uploaded

REPLICAS = {"scheduler": 2, "gateway": 2, "consolidator": 1, "evidence": 1}
DATABASE = "postgresql"


@dataclass
class Report:
    cases: int = 0
    calls: int = 0
    different: list = field(default_factory=list)
    not_replayed: list = field(default_factory=list)
    bought_again: int = 0
    # Calls that the provider saw again although no kill fell between their two starts.
    bought_again_without_cause: int = 0
    # For each kill, how many cases had not ended.
    under_way: dict = field(default_factory=dict)
    # For each killed scheduler, how long the last of its cases waited for the other.
    takeover_seconds: list = field(default_factory=list)


def essence(case):
    """What must not depend on timing. The cost may: a call that was lost in flight has an unknown one."""
    turns = [(turn.role, turn.hypothesis_id, turn.accepted, turn.next) for turn in case.turns]
    return case.state, turns, list(case.hypotheses), list(case.evidence), case.diagnosis, case.change_request


async def disturbed_run(folder, postgres, *, cases, seed, temporal=None, model_seconds=0.5):
    provider, report, chance = Provider(model_seconds), Report(), random.Random(seed)
    async with provider.serving() as base_url:
        settings = {"model": "openai-compatible:gpt-4o", "base_url": base_url, "temporal": temporal}
        cluster = Cluster(folder, REPLICAS, database_url=postgres.new_database(), **settings)
        async with cluster.running(), Client(cluster.target("scheduler")) as client:
            crowd = _Crowd(client, await uploaded(client, folder))
            undisturbed = await crowd.investigate("undisturbed")
            investigators = [asyncio.create_task(crowd.keep_busy(number)) for number in range(cases)]
            kills = []
            for victim in chance.sample([*cluster.ports, DATABASE], len(cluster.ports) + 1):
                await asyncio.sleep(chance.uniform(1, 3))
                await eventually(crowd.is_moving, seconds=180)
                report.under_way[victim], began = len(crowd.last_step), time.time()
                if victim == DATABASE:
                    await asyncio.to_thread(postgres.restart)
                else:
                    cluster.kill(victim)
                if victim == DATABASE or victim.startswith("gateway"):
                    kills.append((began, time.time()))
                if victim.startswith("scheduler"):
                    report.takeover_seconds.append(await crowd.seconds_until_all_moved(time.time()))
                if victim != DATABASE:
                    cluster.start(victim)
                    await cluster.ready(victim)
            crowd.is_over = True
            async with asyncio.timeout(600):
                await asyncio.gather(*investigators)
            for case in crowd.ended:
                package = io.BytesIO()
                await client.export_case(case.id, package)
                report.different += [case.id] * (essence(case) != essence(undisturbed))
                report.not_replayed += [case.id] * (await client.replay_package(io.BytesIO(package.getvalue())) != case)
    report.cases, report.calls = len(crowd.ended), sum(map(len, provider.calls.values()))
    for starts in provider.calls.values():
        for earlier, again in pairwise(starts):
            report.bought_again += 1
            report.bought_again_without_cause += not any(
                earlier <= end + 0.5 and start <= again for start, end in kills
            )
    return report, undisturbed


class _Crowd:
    """Callers who each start a new case as soon as their last one has ended."""

    def __init__(self, client, sources):
        self._client, self._sources = client, sources
        self.last_step, self.ended, self.is_over = {}, [], False

    async def keep_busy(self, number):
        while not self.is_over:
            self.ended.append(await self.investigate(f"{number}/{len(self.ended)}"))

    async def investigate(self, request_id):
        # The title tells one case's prompts from another's. What memory finds would depend on which ended first.
        incident = Incident(title=f"{INCIDENT.title} ({request_id})", start=INCIDENT.start, end=INCIDENT.end)
        policy = Policy(memory=False)
        case = await _insisting(
            lambda: self._client.create_case(incident, sources=self._sources, policy=policy, request_id=request_id)
        )
        self.last_step[case.id] = 0
        async for progress in self._client.watch(case.id, through_outages=True):
            self.last_step[case.id] = progress.time.ToMilliseconds() / 1000
        del self.last_step[case.id]
        return await _insisting(lambda: self._client.get_case(case.id))

    async def is_moving(self):
        """True when every case has taken a step lately, so that the last disturbance is over."""
        return bool(self.last_step) and all(time.time() - at < 3 for at in self.last_step.values() if at)

    async def seconds_until_all_moved(self, since):
        waiting = set(self.last_step)

        async def all_moved():
            return all(self.last_step.get(case_id, since + 1) > since for case_id in waiting)

        await eventually(all_moved, seconds=180)
        return time.time() - since


async def _insisting(call):
    async def attempt():
        try:
            return await call()
        except OutageError:
            return None

    return await eventually(attempt, seconds=180)
