"""`dsh-spill mcp`: passes JSON-RPC lines between a client on stdio and an MCP server.

`command` reads the options, and `process` starts and stops the server. A thread for each side reads
lines (`pipes`) and gives them to `relay`, which sends on most of them unchanged. The rules for results
and tool lists are in `dsh.spill_agents.mcp`.
"""

from dsh.spill_cli._proxy.command import mcp

__all__ = ["mcp"]
