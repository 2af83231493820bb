import pytest

from rootward.client import Credentials, GatewayClient
from rootward.errors import CallerError
from rootward.gateway.v1.gateway_pb2 import DIMENSION_TENANT, GetUsageRequest
from rootward.runtime.security import Security
from rootward.runtime.tokens import add_token
from tests.support.gateway import profile, request, running_gateway, write_config


async def test_a_token_reaches_its_own_tenant_and_no_further_than_its_role(providers, tmp_path):
    access, config = tmp_path / "access.toml", write_config(tmp_path, profile(providers))
    roles = ("read", "investigate", "service")
    tokens = [Credentials(add_token(access, name=role, tenant="shop", role=role)) for role in roles]
    async with (
        running_gateway(tmp_path, Security(access_file=access), config=config) as gateway,
        GatewayClient(gateway.address, tokens[0]) as reader,
        GatewayClient(gateway.address, tokens[1]) as member,
        GatewayClient(gateway.address, tokens[2]) as service,
    ):
        await service.complete(request(tenant="bank", request_id="r"))
        assert not (await member.complete(request(request_id="r"))).stored
        by_tenant = GetUsageRequest(group_by=[DIMENSION_TENANT])
        assert [group.keys for group in (await reader.usage(by_tenant)).groups] == [["shop"]]
        assert [group.keys for group in (await service.usage(by_tenant)).groups] == [["bank"], ["shop"]]
        for refused in (
            reader.complete(request()),
            reader.quote(1),
            reader.usage(GetUsageRequest(tenant="bank")),
            member.complete(request(tenant="bank", request_id="r")),
            member.forget_answers("case"),
        ):
            with pytest.raises(CallerError, match="needs the role"):
                await refused
