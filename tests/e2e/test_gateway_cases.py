"""A whole case on a hosted provider, from the command line, with only a key and a model's name."""

import asyncio
import json

from tests.support.chat_server import nine_calls
from tests.support.command import Shell, write_case
from tests.support.providers import KEY, Says, running_providers


async def test_a_case_is_solved_and_billed_and_its_key_is_kept_nowhere(tmp_path):
    model = "anthropic:claude-sonnet-5-5"
    shell, folder = Shell(tmp_path), write_case(tmp_path / "case")
    async with running_providers() as providers:
        providers.script = [Says(json.dumps(answer), cached=400) for _, answer in nine_calls()]
        flags = ("--model", model, "--base-url", providers.url(model), "--json")
        result = await asyncio.to_thread(shell.run, "run", folder, *flags, ANTHROPIC_API_KEY=KEY)
    case = json.loads(result.stdout)
    assert case["state"].endswith("CHANGE_REQUESTED") and len(providers.seen) == 9
    (group,) = shell.json("costs", "--by", "scope,model")["groups"]
    assert group["keys"] == [case["id"], model] and group["cache_savings_usd"] > 0
    assert group["usage"] == case["usage"] and case["usage"]["cost_usd"] > 0
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in kept + result.stderr.encode()
