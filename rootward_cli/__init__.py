"""The command line, the all-in-one launcher, the test runner and the reports."""
