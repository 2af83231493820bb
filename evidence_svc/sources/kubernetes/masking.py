"""Masks the free text of objects. Names stay, or a reference would no longer meet its object."""

from functools import cache
from typing import Any

from evidence_svc.store.kubernetes.parts import Part
from rootward.redaction import Redactor

_FREE_TEXT = frozenset({"message", "last_words", "path", "ip", "image"})


class Masker:
    def __init__(self, redactor: Redactor) -> None:
        self._text = cache(redactor.text)  # replicas repeat their texts

    def fields(self, part: Part) -> Any:
        return self._masked(part.model_dump(mode="json", exclude_unset=True, exclude_none=True))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._masked(each) for each in value]
        if not isinstance(value, dict):
            return value
        return {key: self._field(key, each, value) for key, each in value.items()}

    def _field(self, key: str, value: Any, beside: dict[str, Any]) -> Any:
        if key == "value" and "name" in beside:
            return self._setting(beside["name"], value)
        if key == "data" and isinstance(value, dict):
            return {name: self._setting(name, text) for name, text in value.items()}
        if key in ("command", "args") and isinstance(value, list):
            flags = [word if word.startswith("-") and "=" not in word else "" for word in ("", *value)]
            return [self._setting(flag, word) for flag, word in zip(flags, value, strict=False)]
        return self._text(value) if key in _FREE_TEXT and isinstance(value, str) else self._masked(value)

    def _setting(self, name: str, value: str) -> str:
        """Some secrets are known only by the name that they stand under."""
        masked = self._text(value)
        if not name or not value:
            return masked
        quoted = f'{name.replace("=", "_")}="{masked}"' if " " in masked and "\n" not in masked else ""
        if quoted and (hidden := self._text(quoted)) != quoted:
            return hidden.partition("=")[2][1:-1]
        return self._text(f"{name.replace('=', '_')}={masked}").partition("=")[2]
