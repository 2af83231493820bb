from decimal import Decimal

from rootward.common.v1.usage_pb2 import Spend
from scheduler_svc.controller import caps
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.commands import BeginTurn
from scheduler_svc.controller.decide import decide
from scheduler_svc.controller.proposals import proposals_left
from tests.support.paper_case import PaperCase, turn

WORST = {"worst_closing": Amount(5000), "worst_diagnosis": Amount(7000)}


def test_the_limit_is_what_is_left_after_failures_and_the_reserve_to_the_last_digit():
    case = PaperCase(max_cost_usd=1, max_tokens=10_000)
    for _ in range(3):
        case.take_turn("short_step", charged=Spend(tokens=1000, cost_usd=0.1))
    case.book(call_failed={"charged": Spend(tokens=500, cost_usd=0.2)})
    asked = case.ask("short_step", held_back=Spend(tokens=2000, cost_usd=0.3))
    assert case.state.charged == Amount(3500, Decimal("0.5"))
    assert caps.limit_for(case.state, asked) == Spend(tokens=4500, cost_usd=0.2)


def test_no_call_is_made_if_one_like_the_dearest_would_not_fit():
    case = PaperCase(max_cost_usd=0.05)
    case.take_turn("short_step", charged=Spend(cost_usd=0.03))
    assert caps.limit_for(case.state, case.ask("short_step", held_back=Spend(cost_usd=0))) is None


def test_money_does_not_limit_an_unpriced_model():
    case = PaperCase(max_tokens=10_000)
    assert caps.limit_for(case.state, case.ask("short_step", held_back=Spend(tokens=1))) == Spend(tokens=9999)


def test_a_closing_is_held_back_for_each_hypothesis_with_leftovers():
    case = PaperCase(3)
    assert caps.held_back(case.state, turn("framing", ""), **WORST).tokens == 7000
    case.take_turn("full_turn", "H1", results=["a"])
    assert caps.held_back(case.state, turn("full_turn", "H2"), **WORST).tokens == 7000 + 5000 + 1000
    assert caps.held_back(case.state, turn("diagnosis", ""), **WORST) == Amount()


def test_a_cap_cancels_tests_admits_no_proposal_and_closes_the_note_holder_first():
    case = PaperCase(3)
    case.take_turn("full_turn", "H1", results=["a"])
    case.book(test_ordered={"id": "T1", "hypothesis_id": "H3", "state": "TEST_STATE_OPEN"})
    case.take_turn("short_step", "H2", notes=["Flat."])
    [cap] = caps.out_of_budget(case.state, case.ask("short_step", "H2"))
    case.book(cap_reached=cap.cap_reached)
    closing = turn("consolidation", "H2")
    closing.closing = True
    assert (case.state.open_tests, proposals_left(case.state), decide(case.state)) == ((), 0, BeginTurn(closing))
