"""`dsh-spill mcp`: a stdio relay in front of an MCP server."""

from dsh.spill_cli._mcp.command import mcp

__all__ = ["mcp"]
