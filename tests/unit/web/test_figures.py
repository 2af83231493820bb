import pytest

from evidence_svc.api.open_sources import OpenSources
from evidence_svc.tools.arguments import AnyComponent, OneComponent
from evidence_svc.tools.component import describe_component
from evidence_svc.tools.overview import overview
from evidence_svc.tools.traces import describe_calls
from rootward.common.v1.evidence_pb2 import Query
from rootward.common.v1.figure_pb2 import Figures
from rootward.redaction import Redactor
from scheduler_svc.journal.figures import as_text, from_text
from tests.support.folders import EPOCH, opened
from tests.support.simulation import CALLS, Simulation


@pytest.fixture(scope="module")
def telemetry(tmp_path_factory):
    return Simulation("cpu", "billing", begins=30, traced=True).telemetry(tmp_path_factory.mktemp("shop"))


def test_the_overview_has_every_call_and_the_leading_sign_at_its_true_time(telemetry):
    figures = overview(telemetry).figures
    assert {(call.caller, call.callee) for call in figures.calls} == {(a, b) for a in CALLS for b in CALLS[a]}
    cpu = next(series for series in figures.series if (series.component, series.kind) == ("billing", "cpu"))
    raised = [time for time, value in zip(cpu.seconds, cpu.values, strict=True) if value > cpu.during / 2]
    assert 30 <= raised[0] <= 45
    assert -360 <= cpu.seconds[0] < -300


def test_a_component_without_a_sign_shows_its_level_series(telemetry):
    figures = describe_component(telemetry, OneComponent(component="MAIL")).figures
    assert {(series.component, series.kind) for series in figures.series} == {("mail", "")}


def test_calls_are_drawn(telemetry):
    assert any("own time" in series.label for series in describe_calls(telemetry, AnyComponent()).figures.series)


def test_figures_are_masked(tmp_path):
    rows = [f"{EPOCH + second},db-hunter2222,{95 if second >= 0 else 10}" for second in range(-900, 300, 10)]
    source = opened(tmp_path, {"metrics.csv": "\n".join(["time,service,cpu", *rows])})
    sources = OpenSources([("files", source)], {}, Redactor(known_secrets=("hunter2222",)))
    for result in (sources.overview(), sources.run(Query(tool="timeline", arguments='{"component": "db-hunter2222"}'))):
        assert result.figures.series[0].component.startswith("db-[")


def test_figures_survive_storage_and_damaged_ones_are_no_error(telemetry):
    figures = overview(telemetry).figures
    assert from_text(as_text(figures)) == figures
    assert as_text(Figures()) == ""
    assert all(from_text(text) == Figures() for text in ("nonsense", "7", '{"series": 1}'))


def test_the_time_line_dates_the_first_trouble_and_every_span_series_has_its_unit(telemetry):
    occurrences = overview(telemetry).figures.occurrences
    assert [one.seconds for one in occurrences] == sorted(one.seconds for one in occurrences)
    assert 0 < next(one.seconds for one in occurrences if one.component == "billing") <= 60
    assert {series.unit for series in describe_calls(telemetry, AnyComponent()).figures.series} == {"ms"}
