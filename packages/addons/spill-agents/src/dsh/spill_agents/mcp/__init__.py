"""Applies a policy to MCP messages, for a proxy, a server's middleware or a host's hook.

Messages are plain JSON values with the protocol's own field names, so no MCP SDK is needed. Nothing
is changed in place: a method returns its input itself, or else a changed copy.
"""

from dsh.spill_agents.mcp._json import dump_json, parse_json
from dsh.spill_agents.mcp._outputs import ErrorOutput, Output, ResourceOutput, ToolOutput
from dsh.spill_agents.mcp._tool_list import ToolList, is_for_model

__all__ = [
    "ErrorOutput",
    "Output",
    "ResourceOutput",
    "ToolList",
    "ToolOutput",
    "dump_json",
    "is_for_model",
    "parse_json",
]
