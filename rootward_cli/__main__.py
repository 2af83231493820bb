"""Lets `python -m rootward_cli` stand in for `rootward`."""

from rootward_cli.main import main

main()
