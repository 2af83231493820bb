"""The gRPC face of the evidence service."""
