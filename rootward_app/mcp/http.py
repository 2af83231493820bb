"""Serves MCP's streamable HTTP from aiohttp. There are no sessions, so any replica can take any request."""

import asyncio
from collections.abc import Mapping, MutableMapping
from functools import partial
from typing import Any

from aiohttp import web
from mcp.server.transport_security import TransportSecuritySettings

from rootward.client import Client
from rootward.investigation.v1.case_pb2 import Case
from rootward_app.inputs.incident import read_keys
from rootward_app.mcp.tools import create_server

Message = MutableMapping[str, Any]


async def answer(request: web.Request, client: Client) -> web.StreamResponse:
    """`client` has the sender's token. The page's guard has checked the request's host and origin."""
    server = create_server(client, partial(_start, client))
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(stateless_http=True, transport_security=unchecked)
    response, incoming = web.StreamResponse(), asyncio.Queue[Message]()
    incoming.put_nowait({"type": "http.request", "body": await request.read()})

    async def send(message: Message) -> None:
        try:
            if message["type"] == "http.response.start":
                response.set_status(message["status"])
                response.headers.extend((name.decode(), value.decode()) for name, value in message["headers"])
                await response.prepare(request)
            elif body := message.get("body"):
                await response.write(body)
        except ConnectionError:
            incoming.put_nowait({"type": "http.disconnect"})

    headers = [(name.lower(), value) for name, value in request.raw_headers]
    scope = {"type": "http", "method": request.method, "path": request.path, "query_string": b"", "headers": headers}
    async with server.session_manager.run():
        await app(scope, incoming.get, send)
    return response


async def _start(client: Client, folder: str, keys: Mapping[str, object]) -> Case:
    """No file is opened here: the evidence service decides which of its folders the caller may name."""
    given = read_keys(keys, folder)
    return await client.create_case(given.incident, sources=given.sources)
