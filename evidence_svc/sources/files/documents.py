"""Loads named texts, such as saved command output, and the pod placement that kubectl printed in them."""

from collections.abc import Mapping

from evidence_svc.sources.files.database import Database
from evidence_svc.sources.files.kubectl import pods_and_hosts
from evidence_svc.sources.files.names import service_of_pod


def load_documents(database: Database, file: str, texts: Mapping[str, str]) -> None:
    mask = database.redactor.text
    database.insert("documents", [(file, mask(name), mask(text)) for name, text in texts.items()])
    placed = {pair for text in texts.values() for pair in pods_and_hosts(text)}
    database.insert("placement", [(service_of_pod(pod), pod, host) for pod, host in sorted(placed)])
    database.kinds[file] = "documents"
    database.rows[file] = len(texts)
