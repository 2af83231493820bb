"""Tells Kubernetes output from other text, and hands each part of it to its reader."""

import re
from collections.abc import Iterator

from evidence_svc.sources.kubernetes import descriptions, listings, shell, structured
from evidence_svc.sources.kubernetes.findings import Findings
from evidence_svc.store.kubernetes.tables import Gap

_COMMAND = re.compile(r"^(?:\S{0,80} ?[$#>%+] )?((?:sudo )?(?:kubectl|oc|k|ssh|systemctl) .*)\n", re.MULTILINE)
_YAML = re.compile(r"^apiVersion: *\S+\s*$", re.MULTILINE)
_JSON = re.compile(
    r'\s*\{\s*"(?:apiVersion|kind|items)"\s*:.{0,2000}?"(?:metadata|items)"\s*:|==== START logs', re.DOTALL
)
_REFUSAL = re.compile(r"^Error from server \(Forbidden\): (.*)", re.MULTILINE)
_MARKS = (listings.HEADER, listings.EVENT, descriptions.OPENING, shell.UNIT, _YAML, _REFUSAL)


def is_kubernetes(opening: str, *, from_the_start: bool) -> bool:
    """A log may quote kubectl, so there only the first line counts."""
    opening = _plain(opening)
    return bool(_JSON.match(opening)) or any((m.match if from_the_start else m.search)(opening) for m in _MARKS)


def read_text(title: str, text: str) -> Iterator[Findings]:
    """A saved terminal has several commands, each with a namespace of its own."""
    text = _plain(text)
    first, *parts = [text] if _JSON.match(text) or _YAML.match(text) else _COMMAND.split(text)
    for heading, output in [(title, first), *zip(parts[::2], parts[1::2], strict=True)]:
        findings = Findings(heading if heading == title else f"{heading} {title}")
        _read_output(output, findings)
        yield findings


def _read_output(text: str, findings: Findings) -> None:
    if _JSON.match(text):
        structured.read_json(structured.without_logs(text, findings).lstrip(), findings)
    elif _YAML.search(text) and not descriptions.OPENING.search(text):
        structured.read_yaml(text, findings)
    else:
        descriptions.read_descriptions(text, findings)
        listings.read_listings(text, findings)
        shell.read_units(text, findings)
        findings.rest.gaps += [Gap(message=message) for message in _REFUSAL.findall(text)]


def _plain(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text.replace("\r\n", "\n"))
