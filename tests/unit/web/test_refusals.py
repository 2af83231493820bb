import pytest
from multidict import MultiDict

from rootward.errors import CallerError
from rootward_app.web.forms import Form
from rootward_app.web.refusals import Refusal, refusal_of
from scheduler_svc.api.checks import check_range


@pytest.mark.parametrize(
    ("message", "field", "expected"),
    [
        ("add.statement is required.", "add.statement", Refusal("The hypothesis is required.", "statement")),
        ("Raise it with extra_tokens.", "", Refusal("Raise it with more tokens.", "extra_tokens")),
        ("start 'extra_tokens' is not a time.", "", Refusal("The start 'extra_tokens' is not a time.", "start")),
        ("It is NEEDS_REVIEW; see a/max_tokens.csv.", "", Refusal("It is “needs review”; see a/max_tokens.csv.")),
        ("2024-03-05T14:00:00Z.", "", Refusal("2024-03-05 15:00:00. These times are in Europe/Berlin.")),
        ("incident.toml: good_revision is bad.", "", Refusal("incident.toml: good_revision is bad.", "incident_file")),
    ],
)
def test_a_refusal_speaks_as_the_form_does(message, field, expected):
    assert refusal_of(CallerError(message, field=field), Form(MultiDict(timezone="Europe/Berlin"))) == expected


def test_a_range_has_no_exponent():
    with pytest.raises(CallerError, match=r"from 0\.000001 to 1,000,000,"):
        check_range("policy.max_cost_usd", 0, 0.000001, 1_000_000)
