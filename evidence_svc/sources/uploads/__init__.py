"""Files that remote callers upload. They live in the database, so that any replica can serve them."""
