"""Writes a reviewed case as an incident folder and a label, so that a team can measure itself on its own faults."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from rootward.client import CallerError, Client
from rootward.folders import INCIDENT_FILE, evidence_files
from rootward.investigation.v1.case_pb2 import Case
from rootward_app.inputs.incident import incident_file


def label_of(case: Case) -> dict[str, object]:
    feedback = case.feedback
    return {"component": feedback.component, "aliases": [], "cause": feedback.cause, "reviewer": feedback.reviewer}


async def write_incident(client: Client, case: Case, folder: Path, *, is_local: bool) -> None:
    """`is_local` says that the case's paths are this machine's."""
    if case.sources.upload_id:
        await client.download_evidence(case.id, folder)
    elif case.sources.folder:
        _copy(case, folder, is_local)
    elif not case.incident.repo:
        raise CallerError("Its evidence came from live sources, which keep no files.")
    _describe(case, folder)


def _copy(case: Case, folder: Path, is_local: bool) -> None:
    source = Path(case.sources.folder)
    if not is_local or not source.is_dir():
        raise CallerError(f"Its files were read in place from {source}, which is gone or on the server.")
    files, _ = evidence_files(source)
    for name, path in files.items():
        if path.stat().st_mtime_ns > case.create_time.ToNanoseconds():
            raise CallerError(f"{name} has changed since the case read it, so the label may no longer fit.")
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)


def _describe(case: Case, folder: Path) -> None:
    """Hypotheses are left out, since a reviewer's would give the answer away."""
    keys = MessageToDict(case.incident, preserving_proto_field_name=True)
    sources = MessageToDict(case.sources, preserving_proto_field_name=True)
    keys |= {"files": sources.get("file_hints"), "metrics": sources.get("metric_hints")}
    if proved_at := [order.test.revision for order in case.tests if order.test.undo_commit or order.test.patch]:
        keys["revision"] = proved_at[-1]  # A branch will have moved on, to the fix.
    lines = [f"{key} = {_as_toml(value)}\n" for key, value in keys.items() if value]
    (incident_file(folder) or folder / INCIDENT_FILE).write_text("".join(lines), encoding="utf-8")


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return re.sub("\x7f", r"\\u007f", json.dumps(value, ensure_ascii=False))
