"""The destinations that the operator configured. Nothing else is ever contacted."""

import re
from base64 import b64decode
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from rootward.runtime.access import DEFAULT_TENANT
from rootward.runtime.config_files import CaFile, Section, Url, checked_url, header_secret_in, read_toml

SHORTEST_KEY_BYTES = 24


def _value_of(variable: SecretStr) -> SecretStr:
    return SecretStr(header_secret_in(variable.get_secret_value()))


# The file names a variable, and the field holds its value.
FromEnvironment = Annotated[SecretStr, AfterValidator(_value_of)]


class DestinationConfig(Section):
    kind: ClassVar[str]

    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")]
    tenants: Annotated[list[str], Field(min_length=1)] = [DEFAULT_TENANT]
    ca_file: CaFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _named(cls, table: Any) -> Any:
        return {"name": cls.kind} | table if isinstance(table, dict) else table


class HookConfig(DestinationConfig):
    url: str | None = Field(None, repr=False)
    secret_url: FromEnvironment | None = Field(None, alias="url_env")

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if bool(self.url) == bool(self.secret_url):
            raise ValueError("give either url or url_env")
        checked_url(self.address)
        return self

    @property
    def address(self) -> str:
        return self.secret_url.get_secret_value() if self.secret_url else self.url or ""


class WebhookConfig(HookConfig):
    kind = "webhook"

    secret: FromEnvironment = Field(alias="secret_env")

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        try:
            shortest = min(map(len, self.signing_keys()))
        except ValueError:
            shortest = 0
        if shortest < SHORTEST_KEY_BYTES:
            raise ValueError(f"the secret must be whsec_ and then at least {SHORTEST_KEY_BYTES} bytes in base64")
        return self

    def signing_keys(self) -> list[bytes]:
        """There are several while one replaces another."""
        return [
            b64decode(each.removeprefix("whsec_"), validate=True) for each in self.secret.get_secret_value().split()
        ]


class SlackConfig(HookConfig):
    kind = "slack"


class TrackerConfig(DestinationConfig):
    api_url: Url
    token: FromEnvironment = Field(alias="token_env")
    labels: list[str] = []

    @model_validator(mode="after")
    def _has_a_bare_url(self) -> Self:
        if re.search("[@?#]", self.api_url):
            raise ValueError("api_url takes no user, password or query")
        return self


class GitHubConfig(TrackerConfig):
    kind = "github"

    api_url: Url = "https://api.github.com"
    repository: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")]


class GitLabConfig(TrackerConfig):
    kind = "gitlab"

    api_url: Url = "https://gitlab.com/api/v4"
    project: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_./-]*$", coerce_numbers_to_str=True)]


class DestinationsConfig(Section):
    webhook: list[WebhookConfig] = []
    slack: list[SlackConfig] = []
    github: list[GitHubConfig] = []
    gitlab: list[GitLabConfig] = []

    @property
    def names(self) -> list[str]:
        return [each.name for _, of_a_kind in self for each in of_a_kind]

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        names = self.names
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two destinations are called {twice}; give each a name of its own")
        return self


def load_config(path: Path) -> DestinationsConfig:
    tables = read_toml(path, "the destinations file")
    listed = {kind: [table] if isinstance(table, dict) else table for kind, table in tables.items()}
    return DestinationsConfig.checked(listed, f"The destinations in {path} are wrongly set.")
