"""A cluster's API server. lightkube reads the kubeconfig and signs in; only GET is ever sent."""

import time
from collections.abc import Iterator
from typing import Any

import httpx2
import yaml
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import KubeConfig
from lightkube.core.exceptions import ConfigError

from evidence_svc.sources.kubernetes.settings import KubernetesConfig
from evidence_svc.sources.source import UnusableEvidenceError


class RefusedError(Exception):
    """The server answered this request with an error. Others may fare better."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ClusterApi:
    def __init__(self, config: KubernetesConfig) -> None:
        self._config = config
        self._deadline = time.monotonic() + config.pull_seconds
        try:
            known = KubeConfig.from_file(config.kubeconfig) if config.kubeconfig else KubeConfig.from_service_account()
            chosen = known.get(config.context)
            if not chosen or not chosen.user:
                raise ConfigError("the context has no user")
            if (plugin := chosen.user.exec) and plugin.apiVersion == "client.authentication.k8s.io/v1":
                plugin.apiVersion += "beta1"  # lightkube knows only this name for the same exchange
            connection = client_adapter.ConnectionParams(httpx2.Timeout(config.timeout_seconds), trust_env=False)
            self._client = client_adapter.Client(chosen, connection)
        except yaml.YAMLError:  # Its message quotes the file, which holds credentials.
            raise UnusableEvidenceError(f"{config.kubeconfig} is not valid YAML.") from None
        except (ConfigError, OSError, LookupError, ValueError, TypeError, AttributeError) as error:
            origin = config.kubeconfig or "The pod's service account"
            raise UnusableEvidenceError(f"{origin} gives no way into a cluster: {error!r}") from error
        self.server = chosen.cluster.server
        self.namespace = chosen.context.namespace

    def close(self) -> None:
        self._client.close()

    def items(self, path: str) -> Iterator[dict[str, Any]]:
        parameters = {"limit": str(self._config.page_size)}
        while True:
            try:
                page = self.get(path, parameters).json()
                yield from page["items"] or []
                token = page["metadata"].get("continue")
            except (ValueError, LookupError, TypeError) as error:
                raise UnusableEvidenceError(f"{self.server} answered, but not as Kubernetes does.") from error
            if not token:
                return
            parameters["continue"] = token

    def get(self, path: str, parameters: dict[str, str]) -> httpx2.Response:
        if time.monotonic() > self._deadline:
            raise RefusedError(0, f"the {self._config.pull_seconds:g} s of pull_seconds ran out")
        try:
            response = self._client.get(path, params=parameters)
        except httpx2.ReadTimeout as error:
            raise RefusedError(0, f"no answer came in {self._config.timeout_seconds:g} s") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, ConfigError, OSError, ValueError, LookupError) as error:
            raise UnusableEvidenceError(f"The cluster at {self.server} cannot be reached: {error}") from error
        if response.status_code == 401:
            raise UnusableEvidenceError(f"The cluster at {self.server} does not accept the credentials (401).")
        if not response.is_success:
            raise RefusedError(response.status_code, f"the server answered {response.status_code}")
        return response
