"""What a case's evidence was at its start. Its queries are answered from that, whatever has changed since."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic import BaseModel, ValidationError

from evidence_svc.sources.files.source import FolderNotes
from evidence_svc.sources.kubernetes.live import ClusterNotes
from evidence_svc.sources.live.period import Period
from evidence_svc.sources.source import Request


class Pulled(BaseModel):
    """What a live store gave. Its rows are in the database."""

    period: Period
    detail: str
    warnings: list[str]


class Snapshot(BaseModel):
    """`name` joins the names of the sources whose rows are in `database`. `gaps` says why others are not."""

    name: str = ""
    database: str = ""
    folder: FolderNotes = FolderNotes()
    pulls: dict[str, Pulled] = {}
    cluster: ClusterNotes | None = None
    gaps: dict[str, str] = {}
    is_settled: bool = True


def case_key(request: Request) -> str:
    """A caller that names no case is known by its incident."""
    case = request.case_id or request.incident.SerializeToString(deterministic=True)
    key = (request.tenant, case, request.sources.SerializeToString(deterministic=True))
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]


def kept_snapshot(path: Path) -> Snapshot | None:
    with suppress(FileNotFoundError, ValidationError):
        os.utime(path)
        return Snapshot.model_validate_json(path.read_bytes())
    return None


def keep_snapshot(path: Path, snapshot: Snapshot) -> None:
    """On disk, for a case that is resumed and for other processes that share the folder."""
    with NamedTemporaryFile(dir=path.parent, prefix=path.stem, suffix=path.suffix, delete=False) as unfinished:
        unfinished.write(snapshot.model_dump_json().encode())
    Path(unfinished.name).replace(path)
