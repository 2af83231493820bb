"""The client follows a name as its addresses change, through a real DNS exchange on loopback."""

import asyncio
import socket
import struct
from contextlib import closing

from prometheus_client import CollectorRegistry

from llm_gateway_svc.service import create
from rootward.client import GatewayClient
from rootward.runtime import server
from tests.support.gateway import profile, request, write_config

A_RECORD = 1


class NameServer(asyncio.DatagramProtocol):
    """Says that every name has these IPv4 addresses, and no other record."""

    def __init__(self, *hosts):
        self.hosts = list(hosts)

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(b"\0", 12) + 5]
        hosts = self.hosts if int.from_bytes(question[-4:-2]) == A_RECORD else []
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(hosts), 0, 0)
        records = (struct.pack("!3HIH", 0xC00C, A_RECORD, 1, 0, 4) + socket.inet_aton(host) for host in hosts)
        self.transport.sendto(header + question + b"".join(records), sender)


async def test_a_client_finds_a_new_replica_while_the_old_one_is_healthy(providers, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "RECONNECT_OPTION", (server.RECONNECT_OPTION[0], 300))
    config, names = write_config(tmp_path, profile(providers)), NameServer("127.0.0.1")
    udp, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: names, local_addr=("127.0.0.1", 0))
    old, new = CollectorRegistry(), CollectorRegistry()

    def answered(registry):
        return registry.get_sample_value("rootward_llm_requests_total", {"profile": "default", "outcome": "answered"})

    with closing(udp):
        async with (
            server.serving([create(tmp_path, old, config=config)], "127.0.0.1:0") as port,
            server.serving([create(tmp_path, new, config=config)], f"127.0.0.2:{port}"),
            GatewayClient(f"dns://127.0.0.1:{udp.get_extra_info('sockname')[1]}/gateway.test:{port}") as client,
            asyncio.timeout(60),
        ):
            await client.complete(request())
            assert (answered(old), answered(new)) == (1, 0)
            names.hosts.append("127.0.0.2")
            while not answered(new):
                await client.complete(request())
                await asyncio.sleep(0.1)
    assert answered(old) + answered(new) == len(providers.seen)
