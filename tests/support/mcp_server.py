"""An MCP server for a made-up cluster. With a port as its argument it speaks HTTP, and otherwise stdio."""

import os
import sys
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("cluster")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def pods(namespace: str, limit: int = 2) -> str:
    """Lists the pods of a namespace."""
    if namespace != "shop":
        raise ToolError(f"{os.environ.get('CLUSTER_KEY')} may not read {namespace}")
    return "\n".join(["cart-0 CrashLoopBackOff DB_PASSWORD=hunter2", "web-0 Running"][:limit])


@server.tool()
def environment() -> str:
    return " ".join(sorted(os.environ))


@server.tool()
def organisation(context: Context) -> str:
    return context.request_context.request.headers["X-Scope-OrgID"]


@server.tool()
async def hang() -> str:
    await anyio.sleep_forever()


@server.tool(annotations=ToolAnnotations(read_only_hint=False))
def restart(marker: str) -> str:
    Path(marker).touch()
    return "restarted"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
