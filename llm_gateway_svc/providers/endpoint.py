"""What reaching a model takes: its key, and a company's own headers and certificate authority."""

import os
import ssl
from dataclasses import dataclass, field

from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.keys import find_key
from rootward.errors import CallerError
from rootward.runtime.config_files import trust


@dataclass(frozen=True)
class Endpoint:
    key: str = field(default="", repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    trust: ssl.SSLContext | bool = True


def find_endpoint(model: ModelConfig) -> Endpoint:
    secret_headers = {name: os.environ.get(variable, "").strip() for name, variable in model.headers_env.items()}
    for name, value in secret_headers.items():
        if not (value and value.isascii() and value.isprintable()):
            raise CallerError(f"{model.model}: headers_env.{name} must name a variable that holds one line of ASCII.")
    key = find_key(model)
    return Endpoint(
        key=key,
        headers=model.headers | secret_headers,
        secrets=tuple(filter(None, (key, *secret_headers.values()))),
        trust=trust(model.ca_file),
    )
