"""`dsh-spill mcp` and `serve`: pass JSON-RPC lines between a client on stdio and an MCP server.

`command` chooses the server: a child process, or a thread that speaks `http`, or one that plays an
`empty_server`. `process` runs until one side goes. A thread for each side reads its `pipes`, cuts the
`lines` into messages and gives them to `relay`, which sends most of them on unchanged. The rules for
results and tool lists are in `dsh.spill_agents.mcp`.
"""

from dsh.spill_cli._proxy.command import mcp, serve

__all__ = ["mcp", "serve"]
