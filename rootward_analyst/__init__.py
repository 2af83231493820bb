"""The built-in analyst: rules and statistics that answer the same prompts as a language model, with no key."""

from rootward_analyst.roles import answer

__all__ = ["answer"]
