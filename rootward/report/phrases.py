"""Short phrases that several reports share."""

import json
import re
from collections.abc import Iterable, Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from rootward.common.v1.evidence_pb2 import Evidence, Incident
from rootward.common.v1.usage_pb2 import Usage
from rootward.investigation.v1.case_pb2 import Case, Turn
from rootward.words import ANALYST, clipped

# Models and the analyst put names and commands in backticks. Only plain ones count, so nothing else becomes markup.
QUOTED_NAME = re.compile(r"(?<![`\\])`(\w(?:[\w./:=, -]{0,300}[\w./:=-])?)`(?!`)")
CASE_REFERENCE = re.compile(r"(?<![\w./:=-])([EH][1-9][0-9]*)(?![\w/=-]|\.\w)")


def spoken(word: str) -> str:
    return word.replace("_", " ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cited(text: str, evidence_refs: Sequence[str]) -> str:
    return f"{text.rstrip()} ({', '.join(evidence_refs)})" if evidence_refs else text


def moment(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M:%S}"


def window(incident: Incident) -> str:
    """Empty for a snapshot, or a fault in code."""
    match incident.HasField("start"), incident.HasField("end"):
        case True, True:
            return f"{moment(incident.start)} to {moment(incident.end)} UTC"
        case True, False:
            return f"from {moment(incident.start)} UTC"
        case False, True:
            return f"until {moment(incident.end)} UTC"
    return ""


def found_window(case: Case, *, with_advice: bool = True) -> str:
    """Say which ends of the window nobody gave, and how to correct them. Empty if none was found."""
    found = [name for name, was_found in (("start", case.start_found), ("end", case.end_found)) if was_found]
    if not found:
        return ""
    times, (was, it) = " and ".join(found), ("were", "them") if found[1:] else ("was", "it")
    flags = " and ".join(f"--{name}" for name in found)
    advice = f" To correct {it}, start a new case with {flags}, or give {it} in incident.toml or the form."
    return f"The {times} {was} found in the data.{advice if with_advice else ''}"


def symptom(incident: Incident) -> str:
    if times := window(incident):
        return f"{incident.title} ({times})"
    if incident.repo:
        return f"{incident.title} ({incident.repo}{f' at {incident.revision}' if incident.revision else ''})"
    return incident.title


def query(tool: str, arguments: str) -> str:
    try:
        named = ", ".join(f"{name}={value}" for name, value in json.loads(arguments or "{}").items())
    except (ValueError, AttributeError):  # An imported case can hold anything here.
        named = arguments
    return clipped(f"{tool}: {named}" if named else tool, 300)


def origin(evidence: Evidence) -> str:
    if evidence.testimony:
        words = f": “{evidence.excerpt}”" if evidence.excerpt else ""
        return f"testimony of {evidence.author or 'a person'}, which no tool measured{words}"
    return query(evidence.provenance.tool, evidence.provenance.arguments)


def money(usage: Usage) -> str:
    if usage.HasField("cost_usd"):
        return dollars(usage.cost_usd)
    return f"unknown, at least {dollars(usage.known_cost_usd)}" if usage.known_cost_usd else "unknown"


def spending(usage: Usage) -> str:
    tokens = (
        f"{usage.input_tokens:,} input tokens ({usage.cached_input_tokens:,} cached), {usage.output_tokens:,} output"
    )
    return f"{counted(usage.calls, 'call')}; {tokens}{' (estimates)' if usage.estimated else ''}; cost {money(usage)}."


def models(turns: Iterable[Turn]) -> str:
    return model_names(dict.fromkeys(turn.model for turn in turns))


def model_names(names: Iterable[str]) -> str:
    analyst = "the built-in analyst (rules and statistics, not a language model)"
    return ", ".join(analyst if name == ANALYST else name for name in names)


def dollars(usd: float) -> str:
    """A small sum keeps three significant digits, so that it is never rounded to free."""
    if usd >= 1 or not usd:
        return f"{usd:,.2f} USD"
    decimals = 2 - int(f"{usd:e}".partition("e")[2])
    return f"{usd:.{decimals}f} USD"
