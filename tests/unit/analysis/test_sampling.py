"""Past a size the analysis reads a sample, and must still find what it would have found."""

import pytest

from benchmarks.evidence_data import END, FAULTY, START, write_telemetry
from evidence_svc.analysis import sampling
from evidence_svc.analysis.log_patterns import log_patterns
from evidence_svc.analysis.span_groups import span_groups
from evidence_svc.sources.files import load_folder
from evidence_svc.store.telemetry import Telemetry
from evidence_svc.store.window import Window
from evidence_svc.tools.overview import overview


def spans(telemetry, *, failed):
    return sum(
        part.spans for group in span_groups(telemetry) if group.error == failed for part in group.slices.values()
    )


def test_a_sample_keeps_counts_rare_failures_and_rare_lines(tmp_path, monkeypatch):
    write_telemetry(tmp_path / "case", 5 * 10**6)
    (tmp_path / "case/stock.log").write_text(f"{START:%FT%TZ} INFO release 2 started\n")
    window = Window(START.replace(tzinfo=None), END.replace(tzinfo=None))
    load_folder(tmp_path / "case", window, "", tmp_path / "loaded.duckdb")
    whole, sampled = (Telemetry(tmp_path / "loaded.duckdb", window) for _ in range(2))
    fine, failed = spans(whole, failed=False), spans(whole, failed=True)
    lines = {(each.component, each.line): each.lines for each in log_patterns(whole)}

    monkeypatch.setattr(sampling, "MOST_ROWS", 10_000)
    monkeypatch.setattr(sampling, "SAMPLED_SPANS", 4000)
    monkeypatch.setattr(sampling, "ENOUGH_OF_A_KIND", 20)
    assert sampled.memo(sampling.trace_sample).every == 4
    assert spans(sampled, failed=False) == pytest.approx(fine, rel=0.16)  # Four standard errors.
    assert spans(sampled, failed=True) == failed > 0
    assert {(each.component, each.line): each.lines for each in log_patterns(sampled)} == lines
    assert ("stock", "release 2 started") in lines
    assert f"1. `{FAULTY}`" in overview(sampled).text
