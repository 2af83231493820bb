"""How a server's ports are protected: TLS, client certificates and tokens."""

import ipaddress
import ssl
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import grpc

from rootward.errors import CallerError
from rootward.runtime.access import ANYONE, Caller


@dataclass(frozen=True)
class Security:
    access_file: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    # With it, every client must show a certificate that this authority signed.
    client_ca: Path | None = None
    allow_unauthenticated: bool = False

    def check(self, host: str) -> None:
        """Refuse settings that cannot work, or that would open `host` to anyone."""
        if bool(self.certificate) != bool(self.key) or (self.client_ca and not self.certificate):
            raise CallerError("TLS needs both a certificate and its key, and a client CA needs TLS.")
        if not (is_local(host) or self.access_file or self.client_ca or self.allow_unauthenticated):
            raise CallerError(
                f"Refusing to listen on {host} without authentication: anyone who reaches it could read every case "
                "and spend money. Give --access-file or --tls-client-ca, or say --allow-unauthenticated."
            )
        _ = self.identify, self.ssl_context

    @cached_property
    def identify(self) -> Callable[[str], Caller]:
        """Turns an Authorization header into its caller, or raises."""
        if self.access_file is None:
            return lambda _: ANYONE
        from rootward.runtime.tokens import Tokens

        return Tokens(self.access_file).identify

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        if self.certificate is None:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
            if self.client_ca:
                context.load_verify_locations(self.client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
        except OSError as error:
            files = ", ".join(str(path) for path in (self.certificate, self.key, self.client_ca) if path)
            raise CallerError(f"The TLS files ({files}) must be readable, PEM and matching: {error}") from error
        return context

    def grpc_credentials(self) -> grpc.ServerCredentials | None:
        if self.certificate is None or self.key is None:
            return None
        return grpc.ssl_server_credentials(
            [(self.key.read_bytes(), self.certificate.read_bytes())],
            root_certificates=self.client_ca.read_bytes() if self.client_ca else None,
            require_client_auth=self.client_ca is not None,
        )


OPEN = Security()


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith("unix:")
