"""The three protocols. They differ only in which role takes which turn."""

from dataclasses import dataclass

from rootward.common.v1.answer_pb2 import (
    ROLE_BRIEF_REWRITE,
    ROLE_CONSOLIDATION,
    ROLE_FULL_TURN,
    ROLE_SHORT_STEP,
    Role,
)


@dataclass(frozen=True)
class Roles:
    bootstrap: Role.ValueType
    later: Role.ValueType
    brief_writing: Role.ValueType


PROTOCOLS = {
    0: Roles(bootstrap=ROLE_FULL_TURN, later=ROLE_FULL_TURN, brief_writing=ROLE_FULL_TURN),
    1: Roles(bootstrap=ROLE_SHORT_STEP, later=ROLE_SHORT_STEP, brief_writing=ROLE_BRIEF_REWRITE),
    2: Roles(bootstrap=ROLE_FULL_TURN, later=ROLE_SHORT_STEP, brief_writing=ROLE_CONSOLIDATION),
}
CONSOLIDATING = (ROLE_CONSOLIDATION, ROLE_BRIEF_REWRITE)
# An answer and its two repairs (V3).
MAX_ATTEMPTS = 3
