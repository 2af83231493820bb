"""What whole cases would cost (P10), computed from recorded prompts. No provider is called."""
