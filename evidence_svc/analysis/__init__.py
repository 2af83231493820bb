"""From tables to a cause: the system map, observations, and the explanation that accounts for them."""
