"""The operator's configuration: profiles, prices and budgets."""

import re
import tomllib
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, field_validator, model_validator

from rootward.errors import CallerError
from rootward.runtime.config_files import explained, faults, read_toml

ANALYST = "analyst:rules"
# What a profile keeps when --model replaces its models.
MODEL_NEUTRAL = {"effort", "max_output_tokens", "timeout_seconds", "attempts", "concurrency", "queue_seconds"}
# Request fields on which the prompt, the price, the worst case or the reading of the reply depends.
RESERVED_FIELD = re.compile(
    r"messages|contents|system(_?instruction)?|output_config"
    r"|model|n|stream|candidate_?count|max_?(completion_?|output_?)?tokens",
    re.IGNORECASE,
)
# Their APIs have no field for a cache key.
TAGGED_PROVIDERS = ("anthropic", "gemini")

Usd = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelConfig(_Section):
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    effort: str | int = ""
    # What this model is sent for the effort "low".
    low_effort: str | int = "low"
    max_output_tokens: int = Field(default=8192, gt=0, le=10_000_000)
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
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("it must begin with http:// or https:// and a host")
            if "@" in parts.netloc or parts.query:
                raise ValueError("it must hold no password and no query; a key belongs in the environment")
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
    def sent_effort(self) -> str | int:
        return self.low_effort if self.effort == "low" else self.effort


class ProfileConfig(ModelConfig):
    fallbacks: list[ModelConfig] = []
    concurrency: int = Field(default=512, gt=0)
    queue_seconds: float = Field(default=2, ge=0)


class PriceConfig(_Section):
    """USD per million tokens. Cache reads and writes cost as much as input unless given."""

    input: Usd
    output: Usd
    cached_input: Usd | None = None
    cache_write: Usd | None = None


class TenantConfig(_Section):
    daily_budget_usd: Usd | None = None


class Config(_Section):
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


def load_config(path: Path | None, model: str | None, base_url: str | None, timeout_seconds: float | None) -> Config:
    """Read the file, if any, and apply the command line's flags to every profile."""
    if base_url and not model:
        raise CallerError("--base-url needs --model, such as --model openai-compatible:NAME.")
    config = _read(path) if path else Config()
    profiles = {name: profile.model_dump(exclude_unset=True) for name, profile in config.profiles.items()}
    default = profiles.setdefault("default", {"model": ANALYST})
    low_fallbacks = [fallback | {"effort": "low"} for fallback in default.get("fallbacks", ())]
    profiles.setdefault("low_thinking", default | {"effort": "low", "fallbacks": low_fallbacks})
    for name, profile in profiles.items():
        if model:
            kept = {key: value for key, value in profile.items() if key in MODEL_NEUTRAL}
            profiles[name] = kept | {"model": model, "base_url": base_url or None}
        if timeout_seconds:
            for settings in (profiles[name], *profiles[name].get("fallbacks", ())):
                settings["timeout_seconds"] = timeout_seconds
    try:
        return config.model_copy(update={"profiles": {name: ProfileConfig(**of) for name, of in profiles.items()}})
    except ValidationError as error:
        place, problem = faults(error)[0]
        raise CallerError(f"--{place.replace('_', '-')}: {problem}.") from None


def _read(path: Path) -> Config:
    try:
        return Config.model_validate(read_toml(path, "the gateway's configuration"))
    except ValidationError as error:
        raise CallerError(f"{path}: {explained(error)}.") from None


@cache
def _defaults_for(model: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for entry in tomllib.loads(Path(__file__).with_name("model_defaults.toml").read_text())["defaults"]:
        if any(fnmatchcase(model, pattern) for pattern in entry.pop("models")):
            settings |= entry
    return settings
