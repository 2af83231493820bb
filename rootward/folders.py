"""Which files of a folder are evidence. What reads a folder in place and what uploads one go by the same rules."""

import os
from collections.abc import Iterator
from pathlib import Path

from rootward.errors import CallerError

MAX_FILES = 10_000
INCIDENT_FILE = "incident.toml"
_OWN_DATABASES = ("journal.db", "gateway.db")


def evidence_files(folder: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """Return by relative name the files to read, and why others are skipped. Hidden ones are in neither."""
    if not folder.is_dir():
        raise CallerError(f"There is no folder {folder}.", field="files")
    folder, files, skipped = folder.resolve(), {}, {}
    for count, path in enumerate(_visible_paths(folder), start=1):
        if count > MAX_FILES:
            raise CallerError(f"{folder} holds more than {MAX_FILES:,} files. Name a smaller folder.", field="files")
        name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")
        try:
            why = _why_skipped(path, folder)
        except OSError as error:
            why = f"cannot be opened: {error.strerror}"
        if why:
            skipped[name] = why
        else:
            files[name] = path
    return files, skipped


def is_visible(name: str) -> bool:
    """macOS adds a folder to the archives that it makes, and Excel a lock file beside an open workbook."""
    return not name.startswith((".", "~$", "__MACOSX")) and name.lower() != INCIDENT_FILE


def _visible_paths(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        visible = sorted(name for name in folders if is_visible(name))
        folders[:] = [name for name in visible if not _why_not_entered(Path(parent, name))]
        for name in sorted({*files, *visible}.difference(folders)):
            if is_visible(name):
                yield Path(parent, name)


def _why_not_entered(folder: Path) -> str | None:
    if folder.is_symlink():
        return "a link to a folder"
    if os.path.lexists(folder / ".git"):
        return "a git repository, which is read only as the incident's repo"
    return "Rootward's own data folder" if all(os.path.lexists(folder / name) for name in _OWN_DATABASES) else None


def _why_skipped(path: Path, folder: Path) -> str | None:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(folder):
        return "a link that leads out of the folder"
    if target.is_dir():
        return _why_not_entered(path)
    if not target.is_file():
        return "not a regular file"
    if os.fsencode(path).decode(errors="replace").encode() != os.fsencode(path):
        return "its name is not UTF-8"
    with target.open("rb") as file:
        return None if file.read(1) else "empty"
