"""What the people who reported the incident saw: slowness, failures, or neither for certain."""

import re

from evidence_svc.analysis.attribution import TIMES_OUT
from evidence_svc.analysis.signs import FAILURES, SLOWNESS, Sign

_SLOW = re.compile(r"\b(slow\w*|latenc\w+|delay\w*|sluggish|hang\w*|time[ds]? ?outs?|response times?)\b", re.IGNORECASE)
_FAILING = re.compile(
    r"\b(fail\w*|errors?|(un)?availab\w+|success\w*|5(xx|0[0-4])(?! ?ms)|outage|crash\w*|wrong|exceptions?)\b",
    re.IGNORECASE,
)


def is_beside_the_point(sign: Sign, complaint: str) -> bool:
    """Say whether the complaint is only of failures and the sign is mild slowness, or the other way round."""
    slow, failing = bool(_SLOW.search(complaint)), bool(_FAILING.search(complaint))
    if failing and not slow:
        return sign.kind in SLOWNESS and sign.size < TIMES_OUT
    return slow and not failing and sign.kind in FAILURES
