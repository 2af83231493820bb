"""The image's health check: exits with 0 if the server in this container is ready."""

import os
import sys
from pathlib import Path

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub


def connect(port: str) -> grpc.Channel:
    address, options = f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]
    if certificate := os.environ.get("ROOTWARD_TLS_CERT"):
        authority = Path(os.environ.get("ROOTWARD_CA", certificate)).read_bytes()
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(authority), options)
    return grpc.insecure_channel(address, options)


def obstacle(port: str) -> str | None:
    with connect(port) as channel:
        try:
            response = HealthStub(channel).Check(HealthCheckRequest(), timeout=5)  # type: ignore[attr-defined]
        except grpc.RpcError as error:
            return f"The server does not answer: {error.code().name}."
    return None if response.status == HealthCheckResponse.SERVING else "The server is not ready; see its log."


if __name__ == "__main__":
    sys.exit(obstacle(os.environ.get("ROOTWARD_PORT", "50051")))
