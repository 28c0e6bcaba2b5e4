"""`dsh-spill mcp`: a stdio relay in front of an MCP server."""

from dsh.spill_cli._proxy.command import mcp

__all__ = ["mcp"]
