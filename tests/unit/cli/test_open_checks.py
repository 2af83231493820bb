"""A change request can say what is still unknown, and its reports show that."""

from rootward.investigation.v1.case_pb2 import CASE_STATE_CHANGE_REQUESTED, Case
from rootward.report.change_request import change_request_report
from rootward.report.markdown import markdown
from rootward_app.report.case import case_report


def test_reports_list_the_checks_of_a_change_request_only_if_it_has_any():
    for checks in ([], ["Find the leak"]):
        case = Case(state=CASE_STATE_CHANGE_REQUESTED, change_request={"title": "Grow it", "next_checks": checks})
        for text in map(markdown, (case_report(case), change_request_report(case, {}))):
            assert ("What to check first" in text) == ("Find the leak" in text) == bool(checks)
