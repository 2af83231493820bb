"""The database: stored answers, attempts and daily budgets."""
