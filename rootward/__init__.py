"""Rootward's ground floor. Only `rootward.client` and the generated stubs are public."""
