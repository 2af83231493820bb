"""Receives a form with files. No name that the visitor gave becomes a path here."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError

from rootward.client import CallerError, OutageError
from rootward.folders import INCIDENT_FILE, MAX_FILES
from rootward.words import clipped
from rootward_app.inputs.text import read_text
from rootward_app.web.forms import Form

# The evidence service's own limits, met here before the disk fills.
MAX_BYTES = 2_000_000_000
MAX_FIELDS = 32
MAX_FIELD_BYTES = 4_000_000
CHUNK_BYTES = 1024 * 1024
# A browser puts the chosen folder's own name before the path of each file in this field.
FOLDER_FIELD = "tree"


@dataclass
class Upload:
    """`folder` gets the files under numbers."""

    folder: Path
    files: dict[str, Path] = field(default_factory=dict)
    _size: int = 0

    async def receive(self, request: web.Request, form: Form) -> None:
        """Fill `form` as the fields arrive, so that a refusal can show what was typed."""
        if request.content_type != "multipart/form-data":
            raise web.HTTPUnsupportedMediaType
        try:
            async for part in await request.multipart():
                if not isinstance(part, BodyPartReader):
                    raise CallerError("The form cannot be read: it has a form within it.")
                if part.filename is None:
                    await _take_field(part, form)
                elif part.filename:
                    _check_size(request.content_length or 0)
                    await self._take_file(part, part.filename)
        except (ValueError, HttpProcessingError, ConnectionError) as error:
            raise CallerError(f"The form cannot be read: {error}") from error
        except OSError as error:
            raise OutageError(f"The server cannot hold the upload: {error.strerror}.", dependency="disk") from error

    def take_incident_file(self) -> str:
        """Return the text of the uppermost incident file, if any. A folder that only wraps the case is left out."""
        found = [name for name in self.files if PurePosixPath(name).name.lower() == INCIDENT_FILE]
        if not found:
            return ""
        first, *others = sorted(found, key=lambda name: name.count("/"))
        if others and others[0].count("/") == first.count("/"):
            names = f"{clipped(first, 200)!r} and {clipped(others[0], 200)!r}"
            raise CallerError(f"The files are of several incidents: they hold {names}. Choose the folder of one.")
        path, wrapper = self.files.pop(first).rename(self.folder / INCIDENT_FILE), first[: -len(INCIDENT_FILE)]
        if all(name.startswith(wrapper) for name in self.files):
            self.files = {name.removeprefix(wrapper): file for name, file in self.files.items()}
        return read_text(path)

    async def _take_file(self, part: BodyPartReader, filename: str) -> None:
        name = (part.name == FOLDER_FIELD and filename.partition("/")[2]) or filename
        name.encode()  # A name that is not UTF-8 is refused here, as a ValueError.
        if any(piece.startswith(".") and piece not in (".", "..") for piece in name.split("/")):
            return
        if name in self.files:
            raise CallerError(f"Two files are named {clipped(name, 200)!r}. Rename one, or choose their folder.")
        if len(self.files) >= MAX_FILES:
            raise CallerError(f"The upload has more than {MAX_FILES:,} files.")
        path = self.files[name] = self.folder / str(len(self.files))
        with path.open("wb") as file:
            while chunk := await part.read_chunk(CHUNK_BYTES):
                self._size += len(chunk)
                _check_size(self._size)
                await asyncio.to_thread(file.write, chunk)


async def read_fields(request: web.Request) -> Form:
    """Return the fields that come before the first file, and store nothing."""
    form = Form()
    with suppress(ValueError, HttpProcessingError, ConnectionError):
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or part.filename is not None:
                break
            await _take_field(part, form)
    return form


async def _take_field(part: BodyPartReader, form: Form) -> None:
    content = bytearray()
    while chunk := await part.read_chunk(CHUNK_BYTES):
        content += chunk
        if len(content) > MAX_FIELD_BYTES:
            raise CallerError(f"A field is larger than {MAX_FIELD_BYTES:,} bytes.")
    if len(form.values) >= MAX_FIELDS:
        raise CallerError(f"The form has more than {MAX_FIELDS} fields.")
    form.values.add(part.name or "", content.decode())


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise CallerError(f"The upload is larger than {MAX_BYTES:,} bytes. Leave out what is far from the incident.")
