"""Finds a provider's key in the environment."""

import os

from llm_gateway_svc.config import ModelConfig
from rootward.errors import CallerError

COMPATIBLE = "openai-compatible"
VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    COMPATIBLE: ("OPENAI_COMPATIBLE_API_KEY",),
}


def find_key(model: ModelConfig) -> str:
    """Return the key, or "" for a compatible server that is given none."""
    if model.provider == COMPATIBLE and model.api_key_env in VARIABLES["openai"]:
        raise CallerError(f"{model.model} may not be sent OPENAI_API_KEY. Put its key in a variable of its own.")
    names = (model.api_key_env,) if model.api_key_env else VARIABLES[model.provider]
    for name in names:
        if key := os.environ.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise CallerError(f"The key in {name} holds a character that no key has.")
            return key
    if model.api_key_env:
        # Not quoted: people paste the key itself there.
        raise CallerError(f"{model.model} needs a key, and the variable that its api_key_env names is not set.")
    if model.provider != COMPATIBLE:
        raise CallerError(f"{model.model} needs a key: set {names[0]}.")
    return ""
