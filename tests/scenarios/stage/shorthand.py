"""Expands a story's short answers into the JSON that a model would write."""

import json
import re

PLAIN_KINDS = ("defer", "finish", "reject", "diagnose")


def written_out(call, answer):
    if isinstance(answer, str):
        answer = {"next": answer}
    answer = dict(answer)
    wrapper = answer.pop("text", "ANSWER")
    if "ANSWER" not in wrapper:
        return wrapper
    expand = {"framing": _framing, "early_review": _review, "diagnosis": _diagnosis, "short_step": _short_step}
    # What an expansion leaves in `answer` goes into the JSON as it is.
    return wrapper.replace("ANSWER", json.dumps(expand.get(call.role, _brief)(call, answer) | answer))


def finding(text):
    """Expand "supports E2 E3: The pool is full."."""
    if not isinstance(text, str):
        return text
    head, _, body = text.partition(": ")
    direction, *refs = head.split()
    return {"direction": direction, "text": body, "evidence_refs": refs}


def query(short):
    """The word "pool" asks a query whose result is "result of pool"."""
    if not isinstance(short, str):
        [(tool, arguments)] = short.items()
        return {"tool": tool, "arguments": arguments}
    sql = f"SELECT 'result of ' || '{short}' AS answer" if re.fullmatch(r"\w+", short) else short
    return {"tool": "sql", "arguments": json.dumps({"query": sql})}


def _next(answer):
    if asked := answer.pop("query", None):
        ahead = {"then": answer.pop("then")} if "then" in answer else {}
        return {
            "kind": "query",
            "queries": [query(each) for each in (asked if isinstance(asked, list) else [asked])],
            **ahead,
        }
    if intent := answer.pop("checkpoint", None):
        return {"kind": "checkpoint", "intent": intent, "reason": "It is time."}
    if target := answer.pop("switch", None):
        return {"kind": "switch", "hypothesis_id": target, "reason": "The rival needs a turn."}
    if name := answer.pop("test", None):
        return {"kind": "test", "name": name, "instructions": "Run it.", "revision": answer.pop("revision", None)}
    kind = answer.pop("next", "defer")
    if kind == "checkpoint":
        return {"kind": kind, "intent": "completion", "reason": "It is time."}
    return {"kind": kind, "reason": "So it seems."} if kind in PLAIN_KINDS else kind


def _framing(call, answer):
    """`opening` gives some of the components their opening queries."""
    opening = {name: {"queries": list(map(query, asked))} for name, asked in answer.pop("opening", {}).items()}
    claims = [{"statement": f"{name} is at fault.", "component": name} for name in answer.pop("components")]
    return {"hypotheses": [claim | opening.get(claim["component"], {}) for claim in claims]}


def _short_step(call, answer):
    return {"notes": [finding(note) for note in answer.pop("notes", [])], "next": _next(answer)}


def _brief(call, answer):
    """`retire` and `omit` name stored findings by the start of their text. A whole brief lists the others."""
    [own] = call.data("hypothesis")
    by_id = [finding("neutral: ") | {"id": name} for name in own.get("other_findings", [])]
    own = own | {"findings": own["findings"] + by_id}

    def id_of(name):
        text, _, part = name.partition("#")
        stored = next((each["id"] for each in own["findings"] if each["text"].startswith(text)), name)
        return f"{stored}.{part}" if part else stored

    retire = [{"finding_id": id_of(name), "reason": why} for name, why in answer.pop("retire", {}).items()]
    findings = [finding(each) for each in answer.pop("findings", [])]
    whole = {}
    if call.role != "consolidation":
        findings = [each | {"id": each.get("id") and id_of(each["id"])} for each in findings]
        named = [*map(id_of, answer.pop("omit", [])), *(r["finding_id"] for r in retire), *(f["id"] for f in findings)]
        left = {name.partition(".")[0] for name in named if name}
        findings = [each for each in own["findings"] if each["id"] not in left] + findings
        whole = {"questions": []}
    brief = {"assessment": "So far.", "confidence": own["confidence"], "uncertainties": [], "next_question": "Why?"}
    return brief | whole | {"findings": findings, "retire": retire, "next": _next(answer)}


def _review(call, answer):
    return {"reason": "The rivals were weighed."}


def _diagnosis(call, answer):
    """A diagnosis that passes D3 if `cause` is supported and E2 exists; an inconclusive one without `cause`."""
    hypotheses = {each["id"]: each for each in call.data("hypothesis")}
    cause = answer.pop("cause", None)
    rivals = answer.pop(
        "rivals", {name: "ruled_out" if cause else "unresolved" for name in hypotheses if name != cause}
    )
    refs = ["E2"] if cause else []
    return {
        "verdict": "supported" if cause else "inconclusive",
        "hypothesis_id": cause,
        "root_cause": "The pool is too small.",
        "evidence_refs": refs,
        "alternatives": [
            {"hypothesis_id": name, "assessment": assessment, "reason": "See the brief.", "evidence_refs": []}
            for name, assessment in rivals.items()
        ],
        "countercheck": {"description": "It began on time.", "evidence_refs": refs, "adequate": bool(cause)},
        "suspects": [{"component": hypotheses[cause]["component"], "reason": "It is full."}] if cause else [],
        "change": {"title": "Grow it", "description": "Double it.", "verification": "No waits."} if cause else None,
    }
