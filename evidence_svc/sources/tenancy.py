"""Which folders each tenant may read."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from evidence_svc.sources.roots import Roots
from rootward.common.v1.error_pb2 import ERROR_REASON_NOT_ALLOWED
from rootward.errors import CallerError

PLACEHOLDER = "{tenant}"


def is_plain_name(tenant: str) -> bool:
    """Only such a name may become part of a path or a header."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", tenant))


class TenantRoots:
    """A root with `{tenant}` in it is one folder for each tenant; any other is shared by all."""

    def __init__(self, roots: Sequence[Path], private: Path) -> None:
        """`private` holds the service's copies of every tenant's data, and is closed even inside a root."""
        self._shared = [root.resolve() for root in roots if PLACEHOLDER not in str(root)]
        self._templates = [root.resolve() for root in roots if PLACEHOLDER in str(root)]
        self._private = private.resolve()
        for template in self._templates:
            if wider := next((root for root in self._shared if template.is_relative_to(root)), None):
                raise CallerError(f"The root {wider} would let every tenant read all of {template}. Remove one.")

    def of(self, tenant: str) -> Roots:
        own = [Path(str(each).replace(PLACEHOLDER, tenant)) for each in self._templates if is_plain_name(tenant)]
        return _RootsWithout([*self._shared, *own], self._private)


class _RootsWithout(Roots):
    def __init__(self, folders: Iterable[Path], closed: Path) -> None:
        super().__init__(folders)
        self._closed = closed

    def admit(self, path: str | Path, field: str) -> Path:
        admitted = super().admit(path, field)
        if admitted.is_relative_to(self._closed):
            raise CallerError(f"{path} is the service's own folder.", reason=ERROR_REASON_NOT_ALLOWED, field=field)
        return admitted
