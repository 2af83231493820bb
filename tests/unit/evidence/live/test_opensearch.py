"""What can be checked of OpenSearch without a server. tests/e2e/test_opensearch_server.py has the rest."""

import json

import pytest
from aiohttp import web

from evidence_svc.sources.config import load_config
from rootward.errors import CallerError
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH
from tests.support.loki import running_loki


async def test_hits_become_lines_and_a_partial_answer_is_said(tmp_path):
    source = {"time": "late", "message": "ERROR full", "team": {"unit": "ledger"}, "service": {"name": "other"}}
    hits = [{"_index": "a", "_id": str(n), "_source": source, "sort": [(EPOCH + n) * 1000, 0]} for n in (-1, 1)]

    async def answer(request):
        assert request.method == "GET"
        if request.path == "/logs-*/_field_caps":
            return web.json_response({"fields": {"time": {"date": {}}, "added": {"date": {}}}})
        page = hits if json.loads(request.query["source"])["size"] else []
        return web.json_response({"_shards": {"failed": 1}, "hits": {"total": {"value": 2}, "hits": page}})

    async with running_loki() as server:
        server.instead = answer
        config = f'[[opensearch]]\nurl = "{server.url}/logs-*"\ncomponent_labels = ["team.unit"]'
        async with served_evidence(tmp_path, config) as evidence:
            assert (await evidence.overview()).warnings == ["opensearch answered from only some of its shards."]
            assert await evidence.rows("SELECT component, level, message, max(time) FROM logs GROUP BY ALL") == [
                ["ledger", "ERROR", "full", "2024-03-05 14:00:01"]
            ]


@pytest.mark.parametrize(("setting", "said"), [("selector = '{a=~\"b\"}'", "equal values"), ("index = 'a/b'", "index")])
def test_a_wrong_setting_is_named(tmp_path, setting, said):
    (tmp_path / "sources.toml").write_text(f'[[opensearch]]\nurl = "http://a"\n{setting}')
    with pytest.raises(CallerError, match=said):
        load_config(tmp_path / "sources.toml", None, None)
