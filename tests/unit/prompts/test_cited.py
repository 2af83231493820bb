"""What a diagnosis is shown when the cited evidence passes its room (D2)."""

from rootward.common.v1.hypothesis_pb2 import Brief, Finding
from tests.support.paper_case import ENDLESS, PaperCase


def investigated(case, hypothesis_id, confidence, directions, size=3000):
    case.take_turn("full_turn", hypothesis_id, results=[f"{hypothesis_id} {n} ".ljust(size, "x") for n in directions])
    refs = case.state.hypothesis(hypothesis_id).unread
    findings = [
        Finding(id=f"B{ref}", direction=f"DIRECTION_{direction.upper()}", text="Seen.", evidence_refs=[ref])
        for ref, direction in zip(refs, directions, strict=True)
    ]
    case.take_turn("full_turn", hypothesis_id, brief=Brief(findings=findings, confidence=f"CONFIDENCE_{confidence}"))
    return refs


def shown_and_listed(case):
    blocks = case.blocks("diagnosis", "")
    shown = {block.data["id"]: block.body for block in blocks if block.kind == "evidence" and block.data["id"] != "E1"}
    return shown, {name for block in blocks if block.kind == "index" for name in block.data}


def test_each_hypothesis_keeps_its_counter_evidence_and_the_leader_gets_most_room():
    case = PaperCase(3, **ENDLESS)
    rival = investigated(case, "H1", "WEAKENED", ["contradicts", *["neutral"] * 7])
    leader = investigated(case, "H2", "SUPPORTED", ["contradicts", *["supports"] * 5, "neutral", "neutral"])
    case.take_turn("full_turn", "H3", results=["unread".ljust(3000)])
    shown, listed = shown_and_listed(case)
    assert {rival[0], leader[0], *case.state.hypothesis("H3").unread} <= shown.keys()
    assert len(shown.keys() & leader) == 4
    assert shown.keys().isdisjoint(leader[-2:])
    assert all(len(body) == 3000 for body in shown.values())
    assert listed == {*rival, *leader} - shown.keys()
    assert "no room" in case.text("diagnosis", "")


def test_evidence_that_fits_is_all_shown():
    case = PaperCase(**ENDLESS)
    refs = investigated(case, "H1", "WEAK", ["neutral"] * 18, size=1000)
    shown, listed = shown_and_listed(case)
    assert (tuple(shown), listed) == (refs, set())
    assert "no room" not in case.text("diagnosis", "")


def test_a_later_page_never_stands_without_the_first():
    case = PaperCase(**ENDLESS)
    refs = investigated(case, "H1", "SUPPORTED", ["supports"] * 5, size=9000)
    case.book(
        queries_run={"hypothesis_id": "H1", "outcomes": [{"rereading": {"evidence_id": refs[0], "offset": 4000}}]}
    )
    case.take_turn("short_step")
    pages = [block.body for block in case.blocks("diagnosis", "") if block.data.get("id") == refs[0]]
    assert [page.rpartition("[")[2][:25] for page in pages] == [
        "Only characters 0 to 4000",
        "Only characters 4000 to 8",
    ]
