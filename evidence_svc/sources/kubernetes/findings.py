"""What one text says about a cluster, before it is put together with the others."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from pydantic import ValidationError

from evidence_svc.store.kubernetes.objects import MODELS, Event, Object
from evidence_svc.store.kubernetes.tables import State


class Detail(IntEnum):
    """Where two texts speak of one field, the fuller form is believed."""

    MANIFEST = 0
    TABLE = 1
    DESCRIPTION = 2
    WHOLE = 3


@dataclass
class Findings:
    title: str  # the file's name or the command, which may name a namespace or a node
    objects: list[tuple[Detail, Object]] = field(default_factory=list)
    rest: State = field(default_factory=State)
    logs: list[tuple[str, str, str]] = field(default_factory=list)  # namespace, pod, text
    problems: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.objects) + len(self.logs) + sum(1 for _ in self.rest.parts())

    def add(self, detail: Detail, kind: str, fields: dict[str, Any]) -> Object | None:
        """None among the fields means that the text does not show it."""
        shown = {name: value for name, value in fields.items() if value is not None}
        is_from_api = "metadata" in fields
        try:
            if kind == "Event":
                self.rest.events.append(Event.model_validate(shown, by_alias=is_from_api, by_name=not is_from_api))
                return None
            found = MODELS[kind].model_validate(shown | {"kind": kind}, by_alias=is_from_api, by_name=True)
        except ValidationError as error:
            fault = error.errors()[0]
            self.problems.append(f"a {kind} was left out: {'.'.join(map(str, fault['loc']))}: {fault['msg']}")
            return None
        if found.name:
            self.objects.append((detail, found))
        return found
