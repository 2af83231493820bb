"""Which component an address, a product's name or the words of an error stand for."""

import re
from collections import defaultdict
from collections.abc import Iterable

from evidence_svc.analysis.span_groups import SpanGroup
from evidence_svc.store.products import PRODUCTS, product_called

_LOOPBACK = re.compile(r"^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?|(::ffff:)127\.0\.0\.1|)(?=:\d+$)")
_HOST = r"(?:\d{1,3}(?:\.\d{1,3}){3}|[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*)"
_SOURCE_FILE = r"(?<!\.js)(?<!\.go)(?<!\.py)(?<!\.ts)(?<!\.rb)(?<!\.java)(?<!\.php)(?<!\.cs)(?<!\.conf)"
# `db:5432`, `host='db', port=5432`, `server at "db", port 5432`, `https://pay.example`
_ADDRESS = re.compile(
    rf"""(?<![\w.-])({_HOST}){_SOURCE_FILE}(?::|['"]?(?: \([\d.]+\))?,? port[= ])(\d{{2,5}})\b|://({_HOST})"""
)
_NAME = re.compile(r"(?<![\w/.-])[A-Za-z][\w-]*")
_PATH = re.compile(r"\S*/\S*")
_DRIVERS = [(re.compile(rf"\b(?:{one.drivers})", re.IGNORECASE), one.name) for one in PRODUCTS]
KIND_OF_PRODUCT = {product.name: product.kind for product in PRODUCTS}
_KINDS = {
    kind: re.compile(rf"\b({words})\b", re.IGNORECASE)
    for kind, words in {"database": "database|db|sql", "cache": "cache", "broker": "broker|publish\\w*"}.items()
}
# A link to the manual, and the page that the failing request came from or was for.
_NOT_A_CALLEE = re.compile(
    r"\b(see|visit|error at|more info\w*|docs?|refer\w*|host(?=: ))\W{1,4}(at )?\S+", re.IGNORECASE
)
_ROLE_WORDS = re.compile(r"^(be|bk|backend|upstream)[_-]|[_-](be|backend|upstream|servers?|pool|cluster)$|[_-]?\d+$")


def normal(address: str) -> str:
    return _LOOPBACK.sub("127.0.0.1", address.lower().rpartition("://")[2].partition("/")[0])


def addresses_in(text: str) -> list[str]:
    return [normal(f"{host}:{port}" if port else bare) for host, port, bare in _ADDRESS.findall(text)]


class Directory:
    """Learns where components listen, and adds those that are only ever called."""

    def __init__(self, names: dict[str, str], products: dict[str, str], served: Iterable[SpanGroup]) -> None:
        self.products = products
        self.spellings = {spelling.lower(): name for spelling, name in names.items()}
        self.listeners: dict[str, str] = {}
        self._servers: defaultdict[str, set[str]] = defaultdict(set)
        for group in served:
            if group.route:
                self._servers[group.route].add(group.component)

    def at(self, address: str) -> str | None:
        address = normal(address)
        host, _, port = address.partition(":")
        is_internal = "." not in host or re.search(r"\.(svc|local|internal)\b|^[^.]+\.[^.]+$", host)
        named = self.spellings.get(host) or (self.spellings.get(host.partition(".")[0]) if is_internal else None)
        usual = next((one.name for one in PRODUCTS if port.isdigit() and int(port) in one.ports), "")
        return self.listeners.get(address) or named or self._only(usual)

    def called(self, name: str) -> str | None:
        """A proxy names its upstream by an address, or as `backend/server`."""
        parts = [_ROLE_WORDS.sub("", part) for part in name.lower().split("/")]
        return self.at(name) or next(filter(None, map(self.spellings.get, parts)), None)

    def serving(self, route: str | None, besides: Iterable[str]) -> set[str]:
        return self._servers.get(route or "", set()).difference(besides)

    def add(self, call: SpanGroup, ruled_out: Iterable[str]) -> str | None:
        """Return the callee of a call that has no span of the callee. If nothing known fits, it is a new component."""
        address = normal(call.address or "")
        product = product_called(call.system or "")
        host = address.partition(":")[0]
        is_local = not re.search("[a-z]", host)
        known = (call.peer and (self.called(call.peer) or call.peer)) or (address and self.at(address))
        if not known and product and (only := self._only(product.name)) not in self.listeners.values():
            known = only
        if not known and is_local and len(servers := self.serving(call.route, ruled_out)) == 1:
            known = servers.pop()
        unnamed = call.system if call.system and call.system.lower() not in self.spellings else address or call.system
        name = known or (unnamed if is_local else host)
        if name:
            self.spellings.setdefault(name.lower(), name)
            if address:
                self.listeners.setdefault(address, name)
            if product:
                self.products.setdefault(name, product.name)
        return name or None

    def named_in(self, message: str, *, by_words: bool = True) -> list[str]:
        """Return the components that an error may be about, by address, by name, then by the driver that raised it."""
        by_address = map(self.at, addresses_in(message))
        by_name = (self.spellings.get(word.lower()) for word in _NAME.findall(message))
        by_driver = (self._only(product) for words, product in _DRIVERS if words.search(message))
        by_kind = (self._only_of_kind(kind) for kind, words in _KINDS.items() if words.search(_PATH.sub("", message)))
        return list(dict.fromkeys(filter(None, (*by_address, *by_driver, *((*by_name, *by_kind) if by_words else ())))))

    def add_named(self, message: str) -> str | None:
        """An error may be all that tells of a component: by its host's name, or by a product's usual port."""
        for address in addresses_in(_NOT_A_CALLEE.sub("", message)):
            host, _, port = address.partition(":")
            product = next((one.name for one in PRODUCTS if port.isdigit() and int(port) in one.ports), "")
            if not self.at(address) and (name := host if re.search("[a-z]", host) else product):
                self.spellings[name] = self.listeners[address] = name
                self.products |= {name: product} if product else {}
                return name
        return None

    def _only_of_kind(self, kind: str) -> str | None:
        running = [name for name, runs in self.products.items() if KIND_OF_PRODUCT[runs] == kind]
        return running[0] if len(running) == 1 else None

    def _only(self, product: str) -> str | None:
        running = [name for name, runs in self.products.items() if runs == product]
        return running[0] if len(running) == 1 else None
