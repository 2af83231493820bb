"""Which calls may share a provider's cache (G2)."""

import hmac
import json

from rootward.gateway.v1.gateway_pb2 import Partition


def partition_key(secret: bytes, tenant: str, profile: str, partition: Partition) -> str:
    """Keyed, so that a provider cannot guess the names; as JSON, so that no two lists of names run together."""
    shared_by = [partition.cache_group] if partition.cache_group else [partition.scope, partition.purpose]
    names = json.dumps([tenant, profile, *shared_by])
    return hmac.digest(secret, names.encode(), "sha256")[:16].hex()
