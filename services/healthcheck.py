"""The image's health check: exits with 0 if the server in this container is ready. It speaks no TLS."""

import os
import sys

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub


def obstacle(port: str) -> str | None:
    with grpc.insecure_channel(f"127.0.0.1:{port}", options=[("grpc.enable_http_proxy", 0)]) as channel:
        try:
            response = HealthStub(channel).Check(HealthCheckRequest(), timeout=5)  # type: ignore[attr-defined]
        except grpc.RpcError as error:
            return f"The server does not answer: {error.code().name}."
    return None if response.status == HealthCheckResponse.SERVING else "The server is not ready; see its log."


if __name__ == "__main__":
    sys.exit(obstacle(os.environ.get("ROOTWARD_PORT", "50051")))
