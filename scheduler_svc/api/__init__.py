"""The investigation service's RPCs."""
