"""Reads logs: peels a line's envelopes, reads its body, and takes each fact from the innermost layer that has it."""
