"""The operator's configuration: profiles, prices and budgets."""

import re
import tomllib
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator

from rootward.errors import CallerError
from rootward.runtime.config_files import CaFile, HeaderName, Section, Url, faults, read_toml
from rootward.words import ANALYST

# What a profile keeps when --model replaces its models.
MODEL_NEUTRAL = {
    "effort",
    "max_output_tokens",
    "timeout_seconds",
    "attempts",
    "concurrency",
    "queue_seconds",
    "routine_profile",
}
# What a second model of the same provider takes over.
ENDPOINT = ("base_url", "api_key_env", "query", "headers", "headers_env", "ca_file")
# Output limits where the operator sets none: the usual one, a thinking model's, and that of one more try.
OUTPUT_TOKENS, THINKING_OUTPUT_TOKENS, RETRY_OUTPUT_TOKENS = 8192, 16_384, 32_768
SECRET_PARAMETER = re.compile(r"key|token|secret|passw|^sig$|^code$", re.IGNORECASE)
# Request fields on which the prompt, the price, the worst case or the reading of the reply depends.
RESERVED_FIELD = re.compile(
    r"messages|contents|system(_?instruction)?|output_config"
    r"|model|n|stream|candidate_?count|max_?(completion_?|output_?)?tokens",
    re.IGNORECASE,
)
# Their APIs have no field for a cache key.
TAGGED_PROVIDERS = ("anthropic", "gemini")

HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]
Usd = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class ModelConfig(Section):
    model: str
    base_url: Url | None = None
    api_key_env: str | None = None
    query: dict[str, str] = {}
    headers: dict[HeaderName, HeaderValue] = {}
    headers_env: dict[HeaderName, str] = {}
    ca_file: CaFile | None = None
    effort: str | int = ""
    # What this model is sent for the effort "low".
    low_effort: str | int = "low"
    max_output_tokens: int | None = Field(default=None, gt=0, le=10_000_000)
    thinks: bool = False
    timeout_seconds: float = Field(default=600, gt=0)
    attempts: int = Field(default=3, ge=1, le=10)
    partition: Literal["prompt_cache_key", "cache_salt", "prompt_tag"] = "prompt_cache_key"
    cache_breakpoints: bool = False
    output_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    structured_output: bool = True
    extra_body: dict[str, JsonValue] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        return _defaults_for(str(given.get("model"))) | given if isinstance(given, dict) else given

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        provider, _, name = model.partition(":")
        if not provider or not name:
            raise ValueError(f"{model!r} is not PROVIDER:NAME, such as openai:gpt-4o")
        return model

    @field_validator("base_url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if "@" in parts.netloc or any(SECRET_PARAMETER.search(name) for name, _ in parse_qsl(parts.query)):
            raise ValueError("it must hold no password and no key; a key belongs in the environment")
        return url

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_worst_case_true(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        nested = (name for value in fields.values() if isinstance(value, dict) for name in value)
        if reserved := next(filter(RESERVED_FIELD.fullmatch, (*fields, *nested)), None):
            raise ValueError(f"{reserved} is the gateway's to set")
        return fields

    @model_validator(mode="after")
    def _can_be_partitioned(self) -> Self:
        if self.provider in TAGGED_PROVIDERS and self.partition != "prompt_tag":
            raise ValueError(f'{self.provider} has no {self.partition}, so its partition must be "prompt_tag"')
        return self

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def address(self) -> str | None:
        return self.base_url and self.base_url.partition("?")[0]

    @property
    def sent_query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url or "").query, keep_blank_values=True)) | self.query

    @property
    def output_limit(self) -> int:
        return self.max_output_tokens or (THINKING_OUTPUT_TOKENS if self.thinks else OUTPUT_TOKENS)

    @property
    def sent_effort(self) -> str | int:
        return self.low_effort if self.effort == "low" else self.effort


class ProfileConfig(ModelConfig):
    fallbacks: list[ModelConfig] = []
    concurrency: int = Field(default=512, gt=0)
    queue_seconds: float = Field(default=2, ge=0)
    # Answers the requests to this profile that are marked `routine`.
    routine_profile: str | None = None


class PriceConfig(Section):
    """USD per million tokens. Cache reads and writes cost as much as input unless given."""

    input: Usd
    output: Usd
    cached_input: Usd | None = None
    cache_write: Usd | None = None


class TenantConfig(Section):
    daily_budget_usd: Usd | None = None


class Config(Section):
    profiles: dict[str, ProfileConfig] = {}
    prices: dict[str, PriceConfig] = {}
    tenants: dict[str, TenantConfig] = {}
    # For each tenant that has none of its own.
    daily_budget_usd: Usd | None = None
    keep_answers_days: float = Field(default=7, gt=0)

    def budget_of(self, tenant: str) -> Decimal | None:
        own = self.tenants[tenant].daily_budget_usd if tenant in self.tenants else None
        return self.daily_budget_usd if own is None else own

    @property
    def named_tenants(self) -> set[str]:
        return {"default", *self.tenants}


def load_config(
    path: Path | None,
    model: str | None,
    base_url: str | None,
    timeout_seconds: float | None,
    low_model: str | None = None,
    low_base_url: str | None = None,
) -> Config:
    """Read the file, if any, and apply the command line's flags."""
    if low_base_url and not low_model:
        raise CallerError("--low-thinking-base-url needs --low-thinking-model.")
    if base_url and not model:
        raise CallerError("--base-url needs --model, such as --model openai-compatible:NAME.")
    config = Config.checked(read_toml(path, "the gateway's configuration"), f"{path}:") if path else Config()
    profiles = {name: profile.model_dump(exclude_unset=True) for name, profile in config.profiles.items()}
    default = profiles.setdefault("default", {"model": ANALYST})
    low_fallbacks = [fallback | {"effort": "low"} for fallback in default.get("fallbacks", ())]
    profiles.setdefault(
        "low_thinking", default | {"effort": "low", "fallbacks": low_fallbacks, "routine_profile": None}
    )
    for name, profile in profiles.items():
        if model:
            profiles[name] = _with_model(profile, model, base_url)
    if low_model:
        default = profiles["default"]
        default["routine_profile"] = "low_thinking"
        low = _with_model(profiles["low_thinking"], low_model, low_base_url) | {"effort": "low"}
        if not low_base_url and low_model.partition(":")[0] == default["model"].partition(":")[0]:
            low |= {key: default[key] for key in ENDPOINT if key in default}
        profiles["low_thinking"] = low
    checked = {}
    for name, profile in profiles.items():
        for settings in (profile, *profile.get("fallbacks", ())) if timeout_seconds else ():
            settings["timeout_seconds"] = timeout_seconds
        if (routine := profile.get("routine_profile")) and routine not in profiles:
            raise CallerError(f"{path}: profiles.{name}.routine_profile: there is no profile {routine!r}.")
        try:
            checked[name] = ProfileConfig(**profile)
        except ValidationError as error:
            place, problem = faults(error)[0]
            flag = "low_thinking_" if low_model and name == "low_thinking" else ""
            raise CallerError(f"--{(flag + place).replace('_', '-')}: {problem}.") from None
    return config.model_copy(update={"profiles": checked})


def _with_model(profile: dict[str, Any], model: str, base_url: str | None) -> dict[str, Any]:
    kept = {key: value for key, value in profile.items() if key in MODEL_NEUTRAL}
    return kept | {"model": model, "base_url": base_url or None}


@cache
def _defaults_for(model: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for entry in tomllib.loads(Path(__file__).with_name("model_defaults.toml").read_text())["defaults"]:
        if any(fnmatchcase(model, pattern) for pattern in entry.pop("models")):
            settings |= entry
    return settings
