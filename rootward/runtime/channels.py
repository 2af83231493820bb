"""Channels to Rootward's services."""

import grpc

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MESSAGE_SIZE_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
)


def connect(target: str) -> grpc.aio.Channel:
    """Open a channel that balances over every address that the target resolves to."""
    return grpc.aio.insecure_channel(
        target,
        options=(
            *MESSAGE_SIZE_OPTIONS,
            ("grpc.lb_policy_name", "round_robin"),
            ("grpc.max_reconnect_backoff_ms", 2000),
            # Service traffic must not follow the proxy that is set for model providers.
            ("grpc.enable_http_proxy", 0),
        ),
    )
