"""The test runner: an ordinary client that executes only what the operator listed."""
