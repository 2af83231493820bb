"""Pulls and tools against a real OpenSearch or Elasticsearch, which is too heavy for the default suite.

Start one with no authentication, and run:
    ROOTWARD_TEST_OPENSEARCH=http://127.0.0.1:9200 pytest tests/e2e/test_opensearch_server.py
It makes an index called rootward-test, and deletes it afterwards.
"""

import json
import os
import re

import httpx2
import pytest

from rootward.errors import CallerError
from tests.support.evidence import served_evidence, stored_bytes
from tests.support.folders import EPOCH

INDEX = "rootward-test"
COUNTS = "SELECT component, level, count(*) FROM logs GROUP BY ALL ORDER BY ALL"
WHOLE = [["ledger", "ERROR", "180"], ["ledger", "INFO", "720"], ["web", "INFO", "720"]]


def documents():
    """As Fluent Bit ships a pod's lines. Each instant has several."""
    for second in range(-900, 300, 5):
        lines = [(name, f"INFO served order {second} {n}") for name in ("web", "ledger") for n in range(3)]
        lines += [("ledger", json.dumps({"level": "error", "msg": f"disk full {n}"})) for n in range(3 * (second >= 0))]
        for name, line in lines:
            pod = {"pod_name": f"{name}-5d8f7c9b6d-x2x7k", "namespace_name": name}
            yield {"@timestamp": (EPOCH + second) * 1000, "log": line, "kubernetes": pod, "password": "hunter2-x"}


@pytest.fixture(scope="module")
def url():
    url = os.environ["ROOTWARD_TEST_OPENSEARCH"]
    index = {"settings": {"number_of_shards": 2}, "mappings": {"properties": {"@timestamp": {"type": "date"}}}}
    with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
        client.put(f"/{INDEX}", json=index).raise_for_status()
        try:
            lines = "".join(f'{{"index": {{}}}}\n{json.dumps(each)}\n' for each in documents())
            headers = {"Content-Type": "application/x-ndjson"}
            assert not client.post(f"/{INDEX}/_bulk?refresh=true", content=lines, headers=headers).json()["errors"]
            yield url
        finally:
            client.delete(f"/{INDEX}")


@pytest.mark.parametrize("setting", ["", "page_lines = 50", "max_response_bytes = 100_000"])
async def test_pages_lose_and_repeat_no_line(tmp_path, url, setting):
    async with served_evidence(tmp_path, f'[[opensearch]]\nurl = "{url}"\n{setting}') as evidence:
        response = await evidence.overview()
        assert re.search(r"^1\. `?ledger", response.overview.text, re.MULTILINE)
        assert (response.overview.source, response.warnings) == ("opensearch", [])
        assert await evidence.rows(COUNTS) == WHOLE
    assert b"hunter2" not in stored_bytes(tmp_path / "data")


async def test_past_the_limit_every_line_has_the_same_chance(tmp_path, url):
    async with served_evidence(tmp_path, f'[[opensearch]]\nurl = "{url}"\nmax_lines = 810') as evidence:
        assert "of 1,620; max_lines" in (await evidence.overview()).warnings[0]
        for (*_, sampled), (*_, whole) in zip(await evidence.rows(COUNTS), WHOLE, strict=True):
            assert 0.25 < int(sampled) / int(whole) < 0.75


async def test_a_selector_discovery_and_search(tmp_path, url):
    config = f"[[opensearch]]\nurl = '{url}/rootward-*'\nselector = '{{kubernetes.namespace_name=\"web\"}}'"
    async with served_evidence(tmp_path, config) as evidence:
        assert await evidence.rows(COUNTS) == WHOLE[2:]
        assert "kubernetes.pod_name, log" in await evidence.text("opensearch_fields")
        assert '"ledger" 540 -> 360' in await evidence.text("opensearch_fields", field="kubernetes.namespace_name")
        counts, line = (await evidence.text("opensearch_search", query="disk full", limit=1)).splitlines()
        assert counts == "0 lines match in the baseline, and 180 in the window."
        assert line.startswith("2024-03-05T14:00:00.000Z") and "hunter2" not in line
        assert "answered 400: Failed to parse query" in (await evidence.ask("opensearch_search", query="a:(")).error


async def test_an_index_that_is_not_there_is_named(tmp_path, url):
    async with served_evidence(tmp_path, opensearch=f"{url}/nothing-*") as evidence:
        with pytest.raises(CallerError, match="Check its index"):
            await evidence.overview()
