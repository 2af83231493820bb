"""The folders that the operator lets the service read."""

import os
from collections.abc import Iterable
from pathlib import Path

from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_ALLOWED
from rootward.errors import CallerError


class Roots:
    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = [folder.resolve() for folder in folders]

    def admit(self, path: str | Path, field: str) -> Path:
        """Return the path with links and `..` resolved. A refusal does not tell whether it exists."""
        if "\0" in str(path):
            raise CallerError("A path cannot hold a NUL character.", field=field)
        resolved = Path(os.path.realpath(path))
        if not any(resolved.is_relative_to(folder) for folder in self._folders):
            raise CallerError(
                f"{path} is outside the folders that the evidence service may read.",
                reason=ERROR_REASON_NOT_ALLOWED,
                field=field,
            )
        return resolved
