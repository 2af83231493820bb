"""Calls language models by profile, and accounts for every attempt. It knows nothing of investigations."""
