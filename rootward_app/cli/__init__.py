"""The `rootward` command."""
