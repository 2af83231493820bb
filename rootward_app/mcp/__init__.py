"""The MCP server, for coding agents. It holds no state and no rights: each tool calls the scheduler as its caller."""
