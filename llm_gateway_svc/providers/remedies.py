"""The setting that mends a failure, where the provider's complaint gives it away."""

import re

from llm_gateway_svc.config import ModelConfig
from llm_gateway_svc.providers.contract import UNREADABLE
from llm_gateway_svc.providers.keys import COMPATIBLE

IN_THE_PROFILE = "in its profile in --gateway-config"
REMEDIES = {
    r"json_schema|response_format|structured output": f"Set structured_output = false {IN_THE_PROFILE}",
    r"prompt_cache_key|cache_salt": f'Set partition = "prompt_tag" {IN_THE_PROFILE}',
    r"reasoning_effort": f'Set low_effort = "" {IN_THE_PROFILE}',
    r"context (length|size|window)|exceed_context": "Set context_tokens in the policy to the model's window",
    r"max_completion_tokens.{0,3} instead": f'Set output_limit_field = "max_completion_tokens" {IN_THE_PROFILE}',
    r"max_(completion_)?tokens": f"Set a lower max_output_tokens {IN_THE_PROFILE}",
    r"certificate.verify.failed": f"Name its authority with ca_file {IN_THE_PROFILE}",
}


def remedy_for(complaint: str, model: ModelConfig) -> str:
    is_astray = complaint.startswith(("HTTP 404", "HTTP 405", UNREADABLE.text))
    if is_astray and model.provider == COMPATIBLE and not re.search(r"/v\d|/deployments/", model.address or ""):
        return f"Most servers need /v1 in the base URL: try {(model.address or '').rstrip('/')}/v1"
    return next((remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, complaint, re.IGNORECASE)), "")
