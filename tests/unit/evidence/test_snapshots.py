"""A case is answered from its evidence as it was at the overview."""

from dataclasses import replace

from evidence_svc.sources import recent, telemetry
from tests.support.evidence import served_evidence
from tests.support.folders import EPOCH, WINDOW, T, write_files
from tests.support.loki import running_loki

COUNT = "SELECT count(*) AS n FROM logs"
LINE = f"{T} ERROR full\n"


async def test_a_case_keeps_its_files_and_a_later_case_sees_the_change(tmp_path):
    folder = write_files(tmp_path / "case", {"web.log": LINE, "db.log": LINE})
    async with served_evidence(tmp_path) as evidence:
        first, second = (replace(evidence.reading(folder=folder), case_id=name) for name in "ab")
        await first.overview()
        (folder / "db.log").unlink()
        write_files(folder, {"web.log": LINE * 3})
        await second.overview()
        assert [await each.rows(COUNT) for each in (first, second)] == [[["2"]], [["3"]]]
    assert len(list((tmp_path / "data/evidence-cache").glob("*.duckdb"))) == 2
    (folder / "web.log").unlink()
    async with served_evidence(tmp_path) as restarted:
        assert await replace(first, stub=restarted.stub).rows(COUNT) == [["2"]]


async def test_many_cases_at_once_make_one_pull_each(tmp_path, monkeypatch):
    monkeypatch.setattr(recent, "MAX_ENTRIES", 1)
    monkeypatch.setattr(telemetry, "SETTLED_SECONDS", 0)
    lines = [((EPOCH + second) * 10**9, {"app": "web"}, "tick") for second in (-10, 10)]
    async with running_loki(lines) as loki, served_evidence(tmp_path, loki=loki.url) as evidence:
        cases = [evidence.about(start=WINDOW.start, end=WINDOW.end.replace(second=n)) for n in range(3)]
        for case in cases:
            await case.overview()
        loki.entries.clear()
        for case in cases:
            assert await case.rows(COUNT) == [["2"]]
        assert sum(request.path.endswith("/labels") for request in loki.requests) == len(cases)
