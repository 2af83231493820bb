import json

import pytest
from google.protobuf.json_format import ParseDict

from rootward.errors import CallerError
from rootward.investigation.v1.case_pb2 import Case
from rootward_app.evaluation.scoring import by_family, by_role, read_labels, score, tally
from rootward_app.evaluation.trials import Trial


def trial(name, suspects, accepted, cause=""):
    usage = {"calls": 2, "input_tokens": 10}
    content = {
        "diagnosis": {
            "accepted": accepted,
            "root_cause": cause,
            "suspects": [{"component": suspect} for suspect in suspects],
        },
        "usage": usage,
        "usage_by_role": [{"role": "ROLE_SHORT_STEP", "usage": usage}],
    }
    return Trial(name, ParseDict(content, Case()), 1)


def test_only_the_component_or_an_exact_alias_counts(tmp_path):
    labels = {f"web-shop-{number}": {"component": "db", "aliases": ["db-0"]} for number in range(1, 6)}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    trials = [
        trial("web-shop-1", ["db-0"], accepted=True),
        trial("web-shop-2", ["a", "b", "db"], accepted=True),
        trial("web-shop-3", ["DB", "db-1", "c", "db"], accepted=False),
        trial("web-shop-4", ["db"], accepted=False),
        Trial("web-shop-5", Case(), 1, failure="No data."),
        trial("bank1", ["db"], accepted=True),
    ]
    scores = [score(each, read_labels(tmp_path)) for each in trials]
    families = by_family(scores)
    shop, bank = families["web-shop"], families["bank"]
    assert (shop.labelled, shop.top_1, shop.top_3, shop.accepted, shop.wrong_yet_accepted) == (5, 2, 3, 2, 1)
    assert (shop.failures, shop.usage.calls) == (1, 8)
    assert (bank.cases, bank.labelled, bank.wrong_yet_accepted) == (1, 0, 0)
    assert {role: usage.input_tokens for role, usage in by_role(scores).items()} == {"short_step": 50}


def test_a_mechanism_needs_the_first_suspect_and_an_early_mention(tmp_path):
    labels = {name: {"component": "db", "mentions": "disk (is )?full"} for name in "abcde"} | {"f": {"component": "db"}}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    trials = [
        trial("a", ["db"], False, "The DISK is full."),
        trial("b", ["web", "db"], True, "The disk is full."),
        trial("c", ["db"], True, "It is slow."),
        trial("d", ["db"], True, "." * 592 + "disk full"),
        Trial("e", Case(), 1, failure="No data."),
        trial("f", ["db"], True, "The disk is full."),
    ]
    scores = [score(each, read_labels(tmp_path)) for each in trials]
    assert [each.mechanism for each in scores] == [True, False, False, False, False, None]
    assert tally(scores).shares()["mechanism"] == (1, 5)


def test_an_accepted_quiet_case_is_accepted_and_wrong(tmp_path):
    (tmp_path / "labels.json").write_text(json.dumps({name: {"component": None, "mentions": None} for name in "ab"}))
    scores = [score(each, read_labels(tmp_path)) for each in (trial("a", ["db"], True), trial("b", [], False))]
    shares = tally(scores).shares()
    assert (shares["accepted"], shares["wrong_yet_accepted"], shares["mechanism"]) == ((1, 2), (1, 2), (0, 0))


@pytest.mark.parametrize(
    "content",
    [
        "{",
        "[]",
        '{"a": "db"}',
        '{"a": {}}',
        '{"a": {"component": "x", "aliases": "y"}}',
        '{"a": {"component": "x", "mentions": "("}}',
        '{"a": {"component": "x", "mentions": 3}}',
    ],
)
def test_malformed_labels_are_refused(tmp_path, content):
    (tmp_path / "labels.json").write_text(content)
    with pytest.raises(CallerError, match=r"labels\.json"):
        read_labels(tmp_path)
