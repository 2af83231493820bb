"""Loads named texts, such as saved command output, and the pod placement that kubectl printed in them."""

import re
from collections.abc import Iterator, Mapping

from evidence_svc.files.database import Database
from evidence_svc.files.names import service_of_pod

_POD_LISTING = re.compile(r"^(?:NAMESPACE +)?NAME +READY +STATUS .* NODE\b.*\n(?:\S.*\n?)+", re.MULTILINE)
_POD_DESCRIPTION = re.compile(r"^Name: +(\S+)\n(?:(?!Name:).+\n){0,6}?Node: +([\w.-]+)", re.MULTILINE)


def load_documents(database: Database, file: str, texts: Mapping[str, str]) -> None:
    database.insert("documents", [(file, name, text) for name, text in texts.items()])
    placed = {pair for text in texts.values() for pair in _pods_and_hosts(text.replace("\r\n", "\n"))}
    database.insert("placement", [(service_of_pod(pod), pod, host) for pod, host in sorted(placed)])
    database.kinds[file] = "documents"
    database.rows[file] = len(texts)


def _pods_and_hosts(text: str) -> Iterator[tuple[str, str]]:
    yield from _POD_DESCRIPTION.findall(text)
    for listing in _POD_LISTING.findall(text):
        header, *lines = listing.splitlines()
        # Cells such as `3 (5m ago)` hold spaces, so a column is found by where its heading starts.
        starts = [f" {header} ".index(heading) for heading in (" NAME ", " NODE")]
        for line in lines:
            pod, host = (line[start:].partition(" ")[0] for start in starts)
            if pod and host not in ("", "<none>") and line[starts[1] - 1] == " ":
                yield pod, host
