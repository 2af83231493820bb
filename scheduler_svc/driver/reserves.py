"""How much of a case's caps a turn must leave for the calls that end the case (B5)."""

from rootward.common.v1.answer_pb2 import ROLE_SHORT_STEP
from rootward.common.v1.usage_pb2 import Spend
from rootward.errors import ModelError
from rootward.gateway.v1.gateway_pb2 import CompleteRequest, Message
from rootward.journal.v1.event_pb2 import Turn
from rootward.words import ROLE
from scheduler_svc.controller import caps
from scheduler_svc.controller.amounts import Amount
from scheduler_svc.controller.protocols import PROTOCOLS
from scheduler_svc.controller.state import CaseState
from scheduler_svc.driver.peers import Peers

# A model may be given more, while the caps have room. Only this much is held back for each call that must follow.
ASSURED_OUTPUT_TOKENS = 8192


def is_routine(turn: Turn) -> bool:
    """The gateway may give a routine call to a cheaper model."""
    return turn.role == ROLE_SHORT_STEP


async def held_back(
    peers: Peers, state: CaseState, turn: Turn, request: CompleteRequest, diagnosis: list[Message]
) -> Spend:
    """Price what must still follow this turn. The diagnosis can grow by no more than this turn is shown."""
    if state.open_question:
        quote = await peers.worst_case(request.profile, 0)
        return Amount().as_spend(priced=quote.HasField("cost_usd"))
    profiles, closing_role = state.policy.profiles, PROTOCOLS[state.policy.lean_protocol].brief_writing
    own = (request.profile, is_routine(turn))
    needed = (own, (profiles[ROLE.word(closing_role)], False), (profiles["diagnosis"], False))
    size = request.ByteSize() + sum(message.ByteSize() for message in diagnosis)
    quotes = {
        (profile, routine): await peers.worst_case(profile, size, output_tokens=ASSURED_OUTPUT_TOKENS, routine=routine)
        for profile, routine in set(needed)
    }
    priced = all(quote.HasField("cost_usd") for quote in quotes.values())
    if state.created.needs_price and not priced:
        raise ModelError(
            "The policy sets max_cost_usd, but the model has no known price. Resume with one that has.",
            dependency="gateway",
        )
    _, closing, final = (Amount.of(quotes[each]) for each in needed)
    return caps.held_back(state, turn, worst_closing=closing, worst_diagnosis=final).as_spend(priced=priced)
