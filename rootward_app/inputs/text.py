"""Reads a small text file that a person wrote."""

from io import BytesIO, TextIOWrapper
from pathlib import Path

from rootward.errors import CallerError

MAX_FILE_BYTES = 2_000_000


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise CallerError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes.")
        return TextIOWrapper(BytesIO(content), "utf-8-sig").read()
    except OSError as error:
        raise CallerError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CallerError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
