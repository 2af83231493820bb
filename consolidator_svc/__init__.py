"""The consolidator: checks model answers and merges them into briefs. Pure functions behind RPCs."""
