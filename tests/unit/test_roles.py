"""A role needs an entry in each package that takes part."""

from consolidator_svc.roles import ROLES as JUDGED
from rootward.common.v1.answer_pb2 import Outcome
from rootward.words import ROLE
from rootward_analyst.roles import ROLES as ANSWERED
from scheduler_svc.prompts.rendering import ROLES as PROMPTED


def test_every_role_is_prompted_judged_and_answered():
    assert set(map(ROLE.word, PROMPTED)) == set(map(ROLE.word, JUDGED)) == set(ANSWERED) == set(ROLE.values)


def test_every_role_fills_a_field_of_the_outcome():
    assert {rules.outcome_field for rules in JUDGED.values()} <= set(Outcome.DESCRIPTOR.fields_by_name)
