"""Loads named texts, such as saved command output."""

from collections.abc import Mapping

from evidence_svc.sources.files.database import Database


def load_documents(database: Database, file: str, texts: Mapping[str, str]) -> None:
    mask = database.redactor.text
    database.insert("documents", [(file, mask(name), mask(text)) for name, text in texts.items()])
    database.kinds[file] = "documents"
    database.rows[file] = len(texts)
