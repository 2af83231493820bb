"""The table of mechanisms in mechanisms.toml."""

import re
import tomllib
from importlib.resources import files

from evidence_svc.analysis.observation import Mechanism

MECHANISMS = {
    name: Mechanism(name, **{"rank": rank} | entry | {"follows": tuple(entry.get("follows", ()))})
    for rank, (name, entry) in enumerate(
        tomllib.loads(files(__package__).joinpath("mechanisms.toml").read_text("utf-8")).items(), start=1
    )
}
_WORDED = [(re.compile(one.says, re.IGNORECASE), one) for one in MECHANISMS.values() if one.says]


def mechanism_of(message: str) -> Mechanism:
    return next((one for says, one in _WORDED if says.search(message)), MECHANISMS["error"])


def tells_of_a_call(message: str) -> bool:
    mechanism = mechanism_of(message)
    return mechanism.blames == "server" or bool(mechanism.at_caller) or mechanism is MECHANISMS["bad answer"]
