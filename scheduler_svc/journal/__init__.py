"""The append-only record of every case, and the packages that carry one elsewhere."""
