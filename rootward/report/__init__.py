"""The parts of reports that both the command line and the scheduler write."""
