"""The services' settings, in groups. Each field is a flag and an environment variable; none is a secret."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option


def setting(heading: str, name: str, metavar: str | None, meaning: str, **checks: Any) -> Any:
    """Return the option --NAME, which ROOTWARD_NAME can stand in for."""
    variable = f"ROOTWARD_{name.upper().replace('-', '_')}"
    return Option(f"--{name}", metavar=metavar, envvar=variable, help=meaning, rich_help_panel=heading, **checks)


_model = partial(setting, "Model")


@dataclass(frozen=True)
class ModelSettings:
    """What the gateway is told. None leaves the choice to it."""

    model: Annotated[
        str | None,
        _model("model", "PROVIDER:NAME", "The model for every profile. Without one, the built-in analyst."),
    ] = None
    base_url: Annotated[str | None, _model("base-url", "URL", "Where the model is served.")] = None
    gateway_config: Annotated[
        Path | None, _model("gateway-config", "FILE", "The gateway's profiles, prices and budgets.")
    ] = None
    timeout_seconds: Annotated[
        float | None, _model("timeout", "SECONDS", "How long one attempt at a model call may take.", min=0.001)
    ] = None
