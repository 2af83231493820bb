"""The protocol, with no clock, network or database: `decide(state) -> command`, `apply(state, event) -> state`."""
