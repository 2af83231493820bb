"""Masks secrets and, by option, personal data. A value gets the same mask in every text and every service."""

import hashlib
import hmac
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from rootward import redaction_rules
from rootward.redaction_rules import MASK, PERSONAL_DATA, SECRETS, Rule

KEY_VARIABLE = "ROOTWARD_REDACTION_KEY"
SHORTEST_KNOWN_SECRET = 6
# A mask can uncover a neighbour that its value hid. The bound keeps hostile text from chaining that.
MAX_PASSES = 4
# A rule runs only on the blocks that hold one of its hints. No block ends inside a match that spans lines.
_BLOCK = re.compile(r'[\s\S]{1,1000}.*(?:\s{1,60}+(?:-----END|"?value).*)?')

Masked = TypeVar("Masked", bound=Message)


@dataclass(frozen=True)
class Redactor:
    """`known_secrets` are masked wherever they stand. `key` keeps a mask from confirming a guess at its value."""

    personal_data: bool = False
    known_secrets: tuple[str, ...] = field(default=(), repr=False)
    key: str = field(default_factory=lambda: os.environ.get(KEY_VARIABLE, ""), repr=False)

    def __reduce__(self) -> tuple[object, ...]:
        """Its compiled rules cannot be pickled."""
        return Redactor, (self.personal_data, self.known_secrets, self.key)

    def text(self, text: str) -> str:
        """Mask before shortening, since half a secret is not recognised. Lines keep their numbers."""
        return "".join(map(self._block, _BLOCK.findall(text)))

    def message(self, message: Masked, *names: str) -> Masked:
        """Return a copy with every string masked, at any depth; with `names`, only those under these fields."""
        masked = type(message)()
        masked.CopyFrom(message)
        self._mask_fields(masked, names or message.DESCRIPTOR.fields_by_name)
        return masked

    @cached_property
    def prefilter(self) -> str:
        """An RE2 pattern that is found in every text that `text` would change, and in few others."""
        return "(?i)" + "|".join(dict.fromkeys(hint for rule in self._rules for hint in rule.hints))

    @cached_property
    def fingerprint(self) -> str:
        """Differs between redactors that may mask differently, for the key of a cache."""
        return self._digest(
            ascii((self.personal_data, self.known_secrets, Path(redaction_rules.__file__).read_bytes()))
        )

    @cached_property
    def _rules(self) -> tuple[Rule, ...]:
        known = sorted({each for each in self.known_secrets if len(each) >= SHORTEST_KNOWN_SECRET}, key=len)
        return (*map(redaction_rules.exactly, reversed(known)), *SECRETS, *(PERSONAL_DATA * self.personal_data))

    def _block(self, text: str) -> str:
        for _ in range(MAX_PASSES):
            before, lowered = text, text.lower()
            for rule in self._rules:
                if rule.may_match(lowered):
                    text = rule.pattern.sub(partial(self._replaced, rule), text)
            if text == before:
                break
        return text

    def _replaced(self, rule: Rule, match: re.Match[str]) -> str:
        value = match["value"]
        if not value or MASK.search(value) or not rule.confirms(match):
            return match[0]
        start, end = (position - match.start() for position in match.span("value"))
        return f"{match[0][:start]}[{rule.kind}-{self._digest(value)[:10]}]{match[0][end:]}"

    def _digest(self, value: str) -> str:
        key, data = (each.encode(errors="replace") for each in (self.key, value))
        return hmac.new(key, data, hashlib.sha256).hexdigest()

    def _mask_fields(self, message: Message, names: Collection[str]) -> None:
        for name in names:
            described, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
            if described.is_repeated:
                is_map = described.message_type and described.message_type.GetOptions().map_entry
                for position in list(value) if is_map else range(len(value)):
                    if isinstance(item := value[position], str):
                        value[position] = self.text(item)
                    elif isinstance(item, Message):
                        self._mask_fields(item, item.DESCRIPTOR.fields_by_name)
            elif isinstance(value, str) and value:
                setattr(message, name, self.text(value))
            elif isinstance(value, Message) and message.HasField(name):
                self._mask_fields(value, value.DESCRIPTOR.fields_by_name)
