"""Which cluster may be read, and how much of it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from rootward.runtime.config_files import Section

Namespace = Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")]


class KubernetesConfig(Section):
    kubeconfig: Path | None = None
    context: str | None = None
    in_cluster: bool = False
    # Without any: the context's namespace or, if it has none, all.
    namespaces: list[Namespace] = []
    tenants: list[str] | None = None
    timeout_seconds: Annotated[float, Field(gt=0, le=3600)] = 15
    pull_seconds: Annotated[float, Field(gt=0, le=3600)] = 45
    page_size: Annotated[int, Field(gt=0)] = 500
    max_logs: Annotated[int, Field(ge=0)] = 60
    log_lines: Annotated[int, Field(gt=0)] = 300

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.kubeconfig) == self.in_cluster:
            raise ValueError("give either kubeconfig or in_cluster = true")
        if self.kubeconfig and not self.kubeconfig.expanduser().is_file():
            raise ValueError(f"there is no file {self.kubeconfig}")
        return self

    def serves(self, tenant: str) -> bool:
        return self.tenants is None or tenant in self.tenants
