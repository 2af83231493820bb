"""Checks what is configured, and nothing else. It changes nothing and spends nothing."""
