"""Flat records from Prometheus's text format and OpenMetrics, where samples have times, as `/federate` gives them."""

import re
from collections.abc import Sequence

from prometheus_client.parser import text_string_to_metric_families

from evidence_svc.sources.files.database import UnusableFileError
from evidence_svc.sources.files.exports import exported_records
from evidence_svc.sources.files.records import Record
from evidence_svc.sources.files.table import mostly

_TIMED_SAMPLE = re.compile(r"[A-Za-z_:][\w:]*(\{.*\})? +[-+\w.]+ +1\d{9}(\d{3}|\.\d+)?( # .*)?")
_EXEMPLAR = re.compile(r"(?<=\d) # \{[^}\n]*\} [-+\w. ]+$", re.MULTILINE)


def is_exposition(lines: Sequence[str]) -> bool:
    return mostly(_TIMED_SAMPLE.fullmatch(line.strip()) for line in lines if not line.startswith("#"))


def exposed_records(text: str) -> tuple[list[Record], int]:
    """Also return how many samples have no time."""
    try:
        samples = [
            each for family in text_string_to_metric_families(_EXEMPLAR.sub("", text)) for each in family.samples
        ]
    except (ValueError, LookupError) as error:
        raise UnusableFileError(f"not Prometheus's text format throughout: {error}") from error
    series = []
    for sample in samples:
        if isinstance(time := sample.timestamp, float):
            # The parser takes a time for milliseconds, but OpenMetrics has seconds.
            seconds = round(time if time > 1e8 else time * 1000, 3)
            series.append({"metric": {"__name__": sample.name, **sample.labels}, "value": [seconds, str(sample.value)]})
    return exported_records({"data": {"resultType": "vector", "result": series}}), len(samples) - len(series)
