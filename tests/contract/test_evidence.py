"""The evidence service, called through its protos alone."""

import asyncio
import json
from datetime import timedelta

import grpc
import jsonschema
import pytest
from google.rpc.status_pb2 import Status
from prometheus_client import CollectorRegistry

from evidence_svc.service import create
from rootward.common.v1 import error_pb2
from rootward.common.v1.evidence_pb2 import Incident, Query, Sources
from rootward.evidence.v1.evidence_pb2 import GetOverviewRequest, InspectSourcesRequest, RunQueryRequest
from rootward.evidence.v1.evidence_pb2_grpc import EvidenceServiceStub
from rootward.runtime.channels import connect
from rootward.runtime.server import serving
from tests.support.folders import EPOCH, WINDOW, write_files
from tests.support.repositories import repository_with_a_fault


def metrics(minutes):
    rows = (f"{EPOCH + 60 * n},{20 + n % 3},{(95 if n >= 0 else 10) + n % 2}\n" for n in minutes)
    return "time,web-cpu,ledger-cpu\n" + "".join(rows)


METRICS = {"metrics.csv": metrics(range(-20, 5))}


@pytest.fixture
def registry():
    return CollectorRegistry()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
async def stub(tmp_path, root, registry):
    service = create(tmp_path / "data", [root], registry)
    async with serving([service], "127.0.0.1:0") as port, connect(f"127.0.0.1:{port}") as channel:
        yield EvidenceServiceStub(channel)


def about(folder, **incident):
    fields = {"title": "Slow", "start": WINDOW.start, "end": WINDOW.end} | incident
    return {"incident": Incident(**fields), "sources": Sources(folder=str(folder))}


def query(case, tool, **arguments):
    return RunQueryRequest(**case, query=Query(tool=tool, arguments=json.dumps(arguments)))


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    detail = error_pb2.ErrorDetail()
    Status.FromString(raised.value.trailing_metadata()["grpc-status-details-bin"]).details[0].Unpack(detail)
    return raised.value.code(), detail.reason, raised.value.details()


async def test_the_overview_names_what_changed_and_offers_sql(stub, root):
    response = await stub.GetOverview(GetOverviewRequest(**about(write_files(root, METRICS))))
    assert "ledger" in response.overview.text
    assert (response.overview.source, response.overview.stable, response.warnings) == ("files", True, [])
    schema = json.loads(next(tool.arguments_schema for tool in response.tools if tool.name == "sql"))
    jsonschema.validate({"query": "SELECT 1 AS x"}, schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"sql": "SELECT 1 AS x"})


async def test_every_file_is_reported(stub, root):
    write_files(root, {"metrics.csv": metrics(range(5)) + "1,2\n", "photo.png": bytes(9)})
    response = await stub.InspectSources(InspectSourcesRequest(**about(root)))
    assert [(each.name, each.kind, each.rows, each.broken_rows) for each in response.reports] == [
        ("metrics.csv", "metrics", 5, 1),
        ("photo.png", "", 0, 0),
    ]
    assert "line 7" in response.reports[0].detail
    assert any("no baseline" in warning for warning in response.warnings)


async def test_concurrent_first_queries_share_one_database(stub, root, tmp_path):
    request = query(about(write_files(root, METRICS)), "sql", query="SELECT count(*) AS n FROM metrics")
    responses = await asyncio.gather(*(stub.RunQuery(request) for _ in range(4)))
    assert {response.result.text for response in responses} == {"(1 row)\nn\n50"}
    assert len(list((tmp_path / "data/evidence-cache").glob("*.duckdb"))) == 1


async def test_an_open_window_is_not_stable(stub, root):
    case = about(write_files(root, METRICS), end=WINDOW.end + timedelta(days=365_000))
    result = (await stub.RunQuery(query(case, "sql", query="SELECT 1 AS x"))).result
    assert (result.text, result.stable) == ("(1 row)\nx\n1", False)


async def test_failed_queries_are_answers_and_add_no_labels(stub, root, registry):
    case = about(write_files(root, METRICS))
    series = len([sample for metric in registry.collect() for sample in metric.samples])
    for number in range(20):
        assert "The tools are" in (await stub.RunQuery(query(case, f"tool{number}"))).error
    assert "query: Field required" in (await stub.RunQuery(query(case, "sql"))).error
    assert (
        "Invalid JSON" in (await stub.RunQuery(RunQueryRequest(**case, query=Query(tool="sql", arguments="{")))).error
    )
    assert len([sample for metric in registry.collect() for sample in metric.samples]) == series
    assert registry.get_sample_value("rootward_evidence_queries_total", {"tool": "sql", "outcome": "failed"}) == 2
    assert registry.get_sample_value("rootward_evidence_query_seconds_count") == 22


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (None, "There is no folder"),
        ({"incident.toml": "title = 'Slow'"}, "is empty"),
        ({"a.csv": "time,cpu\nnoon,1\n", "notes.txt": "call me"}, "a.csv: time holds no date and time: 'noon'"),
        ({"m.csv": metrics(range(60, 62))}, "metrics run from 2024-03-05T15:00:00Z to 2024-03-05T15:01:00Z"),
    ],
)
async def test_unusable_evidence_names_its_cause(stub, root, files, said):
    if files:
        write_files(root, files)
    code, reason, message = await refusal(stub.GetOverview(GetOverviewRequest(**about(root))))
    assert (code, reason) == (grpc.StatusCode.INVALID_ARGUMENT, error_pb2.ERROR_REASON_UNUSABLE_EVIDENCE)
    assert said in message


async def test_the_end_must_follow_the_start(stub, root):
    request = GetOverviewRequest(**about(write_files(root, METRICS), end=WINDOW.start))
    assert (await refusal(stub.GetOverview(request)))[1] == error_pb2.ERROR_REASON_INVALID_REQUEST


@pytest.mark.parametrize("path", ["root-2", "root/../root-2", "root/link"])
async def test_nothing_outside_the_roots_is_read(stub, root, tmp_path, path):
    (write_files(root, {}) / "link").symlink_to(write_files(tmp_path / "root-2", METRICS))
    code, reason, _ = await refusal(stub.InspectSources(InspectSourcesRequest(**about(tmp_path / path))))
    assert (code, reason) == (grpc.StatusCode.PERMISSION_DENIED, error_pb2.ERROR_REASON_NOT_ALLOWED)


async def test_a_cache_that_cannot_be_written_is_an_outage(stub, root, tmp_path):
    (tmp_path / "data").write_text("in the way")
    request = GetOverviewRequest(**about(write_files(root, METRICS)))
    assert (await refusal(stub.GetOverview(request)))[0] == grpc.StatusCode.UNAVAILABLE


async def test_a_fault_in_code_needs_no_window(stub, root):
    hashes = repository_with_a_fault(root / "repo")
    case = about(root, start=None, end=None, repo=str(root / "repo"), revision=hashes[2], good_revision=hashes[0])
    response = await stub.GetOverview(GetOverviewRequest(**case))
    assert (response.revisions, response.warnings) == (hashes, [])
    result = (await stub.RunQuery(query(case, "git_grep", pattern="return"))).result
    assert (result.text, result.source, result.stable) == ("shop/price.py:2:    return a - b", "git", True)


async def test_a_source_that_fails_beside_another_is_a_named_gap(stub, root):
    response = await stub.GetOverview(GetOverviewRequest(**about(write_files(root, METRICS), repo=str(root))))
    assert [(each.name, each.kind) for each in response.reports] == [("metrics.csv", "metrics"), ("git", "")]
    assert "not a git repository" in response.warnings[0]
    assert response.warnings[0] in response.overview.text


async def test_with_no_source_at_all_the_refusal_says_so(stub):
    code, reason, message = await refusal(stub.GetOverview(GetOverviewRequest(**about(""))))
    assert (code, reason) == (grpc.StatusCode.INVALID_ARGUMENT, error_pb2.ERROR_REASON_UNUSABLE_EVIDENCE)
    assert message.startswith("There is no evidence to read: the case names no folder, upload or repo")


async def test_a_secret_is_masked_before_a_failure_is_shortened_and_in_a_refusal(stub, root):
    repository_with_a_fault(root / "repo")
    failure = f"{'.' * 5000}\npassword={'hunter2' * 9}\n{'.' * 2980}"
    case = about("", start=None, end=None, repo=str(root / "repo"), failure_output=failure)
    assert "hunter2" not in (await stub.GetOverview(GetOverviewRequest(**case))).overview.text
    assert "password=[secret-" in (await stub.RunQuery(query(case, "failure_output"))).result.text
    assert "password=[secret-" in (await refusal(stub.GetOverview(GetOverviewRequest(**about("/password=hunter2")))))[2]


async def test_every_tools_counter_starts_at_zero(stub, registry):
    for tool in ("overview", "sql", "timeline", "git_diff"):
        assert registry.get_sample_value("rootward_evidence_queries_total", {"tool": tool, "outcome": "ok"}) == 0


async def test_the_window_is_found_and_a_start_that_leaves_no_baseline_is_told_a_better_one(stub, root):
    folder = write_files(root, METRICS)
    found = await stub.GetOverview(GetOverviewRequest(**about(folder, start=None, end=None)))
    assert found.found_start.ToDatetime() == WINDOW.start
    early = await stub.GetOverview(GetOverviewRequest(**about(folder, start=WINDOW.start - timedelta(hours=1))))
    assert "The data suggests the start 2024-03-05T14:00:00Z." in early.warnings
