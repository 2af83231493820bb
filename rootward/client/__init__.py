"""The Python client. With the generated stubs, it is Rootward's only public Python."""

from rootward.client.asynchronous import Client
from rootward.client.blocking import BlockingClient
from rootward.client.gateway import GatewayClient
from rootward.errors import CallerError, LimitError, ModelError, OutageError, RootwardError
from rootward.runtime.channels import Credentials

__all__ = [
    "BlockingClient",
    "CallerError",
    "Client",
    "Credentials",
    "GatewayClient",
    "LimitError",
    "ModelError",
    "OutageError",
    "RootwardError",
]
