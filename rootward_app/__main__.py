"""Lets `python -m rootward_app` stand in for `rootward`."""

from rootward_app.cli.main import main

main()
