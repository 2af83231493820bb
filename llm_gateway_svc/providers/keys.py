"""Finds a provider's key and secret headers in the environment."""

from llm_gateway_svc.config import ModelConfig
from rootward.errors import CallerError
from rootward.runtime.config_files import header_secret_in, is_set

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
    if model.api_key_env:
        return find_secret(model, "api_key_env", model.api_key_env)
    if variable := next(filter(is_set, VARIABLES[model.provider]), None):
        try:
            return header_secret_in(variable)
        except ValueError:
            raise CallerError(f"The key in {variable} holds a character that no key has.") from None
    if model.provider != COMPATIBLE:
        raise CallerError(f"{model.model} needs a key: set {VARIABLES[model.provider][0]}.")
    return ""


def find_secret(model: ModelConfig, setting: str, variable: str) -> str:
    try:
        return header_secret_in(variable)
    except ValueError as error:
        raise CallerError(f"{model.model}: {setting}: {error}.") from None
