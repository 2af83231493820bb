"""Source code as evidence: a git repository, read at pinned commits."""
