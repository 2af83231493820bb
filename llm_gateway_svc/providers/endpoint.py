"""What reaching a model takes: its key, and a company's own headers and certificate authority."""

import ssl
from dataclasses import dataclass, field

from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.keys import find_key, find_secret
from rootward.runtime.config_files import trust


@dataclass(frozen=True)
class Endpoint:
    key: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    trust: ssl.SSLContext | bool = True


def find_endpoint(model: ModelConfig) -> Endpoint:
    secret_headers = {name: find_secret(model, f"headers_env.{name}", each) for name, each in model.headers_env.items()}
    key = find_key(model)
    return Endpoint(
        key=key,
        headers=model.headers | secret_headers,
        secrets=tuple(filter(None, (key, *secret_headers.values()))),
        trust=trust(model.ca_file),
    )
