from itertools import combinations

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rootward.common.v1.evidence_pb2 import Incident
from rootward.common.v1.figure_pb2 import CallEdge, Figures, Series
from rootward.investigation.v1.investigation_pb2 import GetEvidenceResponse
from rootward_app.report.html import charts as drawing
from rootward_app.report.html.axes import level_names
from rootward_app.report.html.charts import charts
from rootward_app.report.html.graph import MOST_NODES, call_graph
from rootward_app.report.html.tables import MOST_POINTS, series_in_table
from tests.support.folders import EPOCH

INCIDENT = Incident(start={"seconds": EPOCH}, end={"seconds": EPOCH + 300})


def charted(seconds, values, incident=INCIDENT, **fields):
    series = Series(seconds=seconds, values=values, **fields)
    return charts(GetEvidenceResponse(figures=Figures(series=[series])), incident)


def graph_of(calls, suspect):
    return call_graph(Figures(calls=[CallEdge(caller=caller, callee=callee) for caller, callee in calls]), suspect)


def table(*rows):
    return "\n".join([f"({len(rows) - 1} rows)", *("\t".join(map(str, row)) for row in rows)])


def at(second):
    return f"2024-03-05 14:{second // 60:02}:{second % 60:02}"


def test_a_chart_is_true_to_its_times_and_starts_at_zero():
    [chart] = charted([-300, 0, 300], [0, 20, 40])
    assert chart.line == "56.0,104.0 196.0,60.0 336.0,16.0"
    assert chart.window == (196, 336)
    assert [label for label, _ in chart.levels] == ["0", "40"]
    assert sorted(label for label, *_ in chart.times) == ["13:55:00", "14:00:00", "14:05:00"]


def test_a_line_is_cut_where_nothing_was_measured():
    [chart] = charted([-300, -290, -280, -100, 280, 290, 300], [0, 0, 0, 1, 2, 2, 2])
    assert [len(stretch.split()) for stretch in chart.stretches] == [3, 1, 3]
    assert len(charted([-300, -200, -100, *range(20)], [1] * 23)[0].stretches) == 1


@given(
    st.lists(st.floats(-1e4, 1e4) | st.floats()),
    st.lists(st.floats()),
    st.sampled_from([-62135596800, EPOCH, 253402300000]),
)
def test_any_series_stays_inside_its_plot(seconds, values, start):
    for chart in charted(seconds, values, Incident(start={"seconds": start}, end={"seconds": start + 300})):
        for point in chart.line.split():
            x, y = map(float, point.split(","))
            assert drawing.LEFT <= x <= drawing.RIGHT
            assert drawing.TOP <= y <= drawing.BOTTOM


@pytest.mark.parametrize(
    ("levels", "unit", "text"),
    [
        ((1.2e6, 4.14e7), "bytes", "1.2 → 41.4 MB"),
        ((0.0001, 0.646), "ratio", "0.01% → 64.6%"),
        ((0.12, 2.5), "s", "120 ms → 2.5 s"),
        ((99.99, 99.97), "percent", "99.99% → 99.97%"),
        ((0.00002, 4.14e7), "", "0.00002 → 41,400,000"),
    ],
)
def test_levels_are_written_as_people_say_them(levels, unit, text):
    [chart] = charted([-300, 300], levels, unit=unit, before=levels[0], during=levels[1])
    assert chart.change == text


def test_an_axis_has_room_for_a_large_number():
    assert level_names(0, 5e7, "a second", brief=True) == ("0", "50M")


def heights(chart):
    return [float(point.split(",")[1]) for point in chart.line.split()]


def test_a_small_fall_from_a_high_level_fills_the_plot_and_noise_does_not():
    seconds = range(-300, 300, 60)
    [fall] = charted(seconds, [100] * 5 + [99.2] * 5)
    [noise] = charted(seconds, [100, 99.2] * 5)
    assert [label for label, _ in fall.levels] == ["99.2", "100"]
    assert max(heights(fall)) - min(heights(fall)) == drawing.BOTTOM - drawing.TOP
    assert max(heights(noise)) - min(heights(noise)) < 2


@pytest.mark.parametrize("baseline", [range(-7500, -7200, 30), range(-7500, 0, 30)])
def test_a_far_or_long_baseline_leaves_the_incident_its_room_and_says_so(baseline):
    seconds = [*baseline, *range(0, 300, 30)]
    [chart] = charted(seconds, [1] * len(seconds))
    assert chart.window[1] - chart.window[0] >= 0.39 * (drawing.RIGHT - drawing.LEFT)
    assert "shortened" in chart.remark


def test_a_series_repeats_another_of_its_component_whatever_the_scale():
    def of(label, *values):
        return charted([-300, 0, 300], values, component="db", label=label)[0]

    assert of("in use", 0, 2, 4).repeats(of("share of the limit", 0, 0.5, 1))
    assert not of("in use", 0, 2, 4).repeats(of("waits", 0, 4, 4))
    assert not of("cpu", 1, 1, 1).repeats(of("memory", 5, 5, 5))


def test_long_names_stay_apart_in_the_graph():
    names = [f"lambdastatusupdater_AWS::Lambda{ending}" for ending in ("", "::Function")]
    assert ["".join(node.lines) for node in graph_of([names], "").nodes] == names


NAMES = st.integers(0, 19).map(lambda number: "service" * (number % 5) + str(number))


@given(st.lists(st.tuples(NAMES, NAMES).filter(lambda call: call[0] != call[1]), min_size=1, max_size=60, unique=True))
@example([("0", "serviceservice2"), ("serviceservice2", "0"), ("serviceservice2", "service1"), ("3", "service1")])
def test_any_graph_shows_its_suspect_with_no_overlap_and_counts_what_it_leaves_out(calls):
    graph = graph_of(calls, calls[-1][1].upper())
    assert graph.suspect == calls[-1][1] in [node.name for node in graph.nodes]
    assert len(graph.nodes) <= MOST_NODES
    assert len(graph.edges) + graph.calls_left_out == len(calls)
    for node in graph.nodes:
        assert 0 <= node.x <= graph.width - node.width
        assert 0 <= node.y <= graph.height - node.height
    assert all(
        one.x != other.x or one.y + one.height < other.y or other.y + other.height < one.y
        for one, other in combinations(graph.nodes, 2)
    )


def test_callers_stand_left_of_callees_and_only_a_cycle_runs_back():
    graph = graph_of([("db", "api"), ("web", "db"), ("web", "api"), ("api", "disk"), ("disk", "api")], "a host")
    assert [node.name for node in sorted(graph.nodes, key=lambda node: node.x)] == ["web", "db", "api", "disk"]
    assert [edge.is_backward for edge in graph.edges] == [False, False, False, False, True]
    assert graph.suspect == ""


def test_a_large_graph_keeps_the_whole_path_through_the_suspect():
    path = [("edge", "gate"), ("gate", "web"), ("web", "api"), ("api", "db"), ("db", "disk")]
    others = [(caller, f"other{number}") for caller in ("web", "gate") for number in range(20)]
    graph = graph_of([*others, *path], "api")
    assert {node.name for node in graph.nodes} > {name for call in path for name in call}
    assert len(graph.edges) == len(graph.nodes) - 1


def test_a_table_of_times_and_numbers_is_one_series_for_each_name():
    rows = [(name, at(second), "NULL" if second == 2 else second) for second in range(5) for name in ("db", "web")]
    found = series_in_table(table(("component", "time", "cpu"), *rows), INCIDENT)
    assert [(each.component, each.label, list(each.seconds)) for each in found] == [
        (name, "cpu", [0, 1, 3, 4]) for name in ("db", "web")
    ]


def test_a_long_table_is_thinned_and_keeps_its_spike():
    [series] = series_in_table(
        table(("time", "cpu"), *((at(s), 99 if s == 777 else s % 3) for s in range(3000))), INCIDENT
    )
    assert len(series.values) <= MOST_POINTS
    assert max(series.values) == 99


@pytest.mark.parametrize(
    "text",
    [
        "",
        table(("time", "cpu")),
        table(("time", "message"), *((at(second), "ok") for second in range(9))),
        table(("time", "cpu"), *((at(second // 2), second) for second in range(20))),
        table(("time", "cpu"), *(("2024-13-45 14:00:00", second) for second in range(9))),
    ],
)
def test_other_tables_are_not_drawn(text):
    assert series_in_table(text, INCIDENT) == []
