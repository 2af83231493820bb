"""The three kinds of panel that the dashboards use, and the frame around them."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models.common import BarGaugeDisplayMode, BigValueGraphMode, VizOrientation
from grafana_foundation_sdk.models.dashboard import DataSourceRef, FieldColorModeId, VariableRefresh

Panels = Sequence[stat.Panel | bargauge.Panel | timeseries.Panel]

DATA_SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
USD = "currencyUSD"
SHARE = "percentunit"
# Grafana's default would colour any figure over 80 red.
_PLAIN = dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue")
_LATEST = common.ReduceDataOptions().calcs(["lastNotNull"])


def total(series: str, by: str = "") -> str:
    """How much a counter grew over the dashboard's time range, on all replicas."""
    return _summed(f"increase({series}[$__range])", by)


def per_second(series: str, by: str = "") -> str:
    return _summed(f"rate({series}[$__rate_interval])", by)


def frame(uid: str, title: str, rows: Mapping[str, Panels]) -> dashboard.Dashboard:
    board = (
        dashboard.Dashboard(title)
        .uid(uid)
        .tags(["rootward"])
        .time("now-24h", "now")
        .refresh("1m")
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )
    ids = count(1)
    for heading, panels in rows.items():
        board.with_row(dashboard.Row(heading).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board


def choice(label: str, metric: str) -> dashboard.QueryVariable:
    """A menu of a label's values, for `label=~"$label"`."""
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(DATA_SOURCE)
        .query(f"label_values({metric}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
    )


def figure(title: str, description: str, expression: str, unit: str = "short") -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(_query(expression, title).instant())
        .unit(unit)
        .decimals(_decimals(unit))
        .reduce_options(_LATEST)
        .graph_mode(BigValueGraphMode.NONE)
        .color_scheme(_PLAIN)
        .span(4)
        .height(4)
    )


def bars(title: str, description: str, expression: str, label: str, unit: str = "short") -> bargauge.Panel:
    """One bar for each value of the label, longest first. Series start at zero, and those still there are left out."""
    return (
        bargauge.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(_query(f"sort_desc(({expression}) > 0)", f"{{{{{label}}}}}").instant())
        .display_name(f"${{__field.labels.{label}}}")
        .unit(unit)
        .decimals(_decimals(unit))
        .min(0)
        .no_value("None")
        .reduce_options(_LATEST)
        .orientation(VizOrientation.HORIZONTAL)
        .display_mode(BarGaugeDisplayMode.BASIC)
        .color_scheme(_PLAIN)
        .span(8)
        .height(8)
    )


def graph(title: str, description: str, expression: str, label: str, unit: str = "short") -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATA_SOURCE)
        .with_target(_query(expression, f"{{{{{label}}}}}").range())
        .unit(unit)
        .min(0)
        .legend(common.VizLegendOptions().show_legend(True))
        .span(8)
        .height(8)
    )


def _summed(expression: str, by: str) -> str:
    return f"sum by ({by}) ({expression})" if by else f"sum({expression})"


def _query(expression: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id("A").expr(expression).legend_format(legend)


def _decimals(unit: str) -> int:
    return {USD: 3, SHARE: 1}.get(unit, 0)
