"""Files and live pulls agree on which statuses are failures."""

import pytest

from evidence_svc.analysis.series import has_failed
from evidence_svc.sources.config import PrometheusConfig
from evidence_svc.sources.live.measures import STATUSES, Question
from evidence_svc.sources.live.prometheus_pull import _named
from evidence_svc.sources.live.results import Series

FAILURES = "500 5xx 5XX error SERVER_ERROR failed Unavailable DataLoss DATA_LOSS ResourceExhausted"
OTHERS = "200 404 OK client_error no_error NOERROR NotFound"


def pulled(labels):
    series = Series(metric={"service": "web", **labels}, values=[(0, 1)])
    named = _named(Question("calls_total", "calls", "", "rate"), [series], PrometheusConfig(url="http://127.0.0.1"))
    return [name for _, name in named]


@pytest.mark.parametrize("status", [*FAILURES.split(), *OTHERS.split()])
def test_a_status_means_the_same_in_a_file_and_in_a_pull(status):
    for label in STATUSES:
        labels = {label: status}
        assert has_failed(labels) == ("calls_error_ratio" in pulled(labels)) == (status in FAILURES.split())


def test_a_label_that_keeps_its_own_series_gets_no_ratio_of_always_one():
    assert pulled({"result": "error"}) == ["calls_rate{result=error}"]
