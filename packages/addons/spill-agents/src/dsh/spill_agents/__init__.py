"""Tools with which a model searches and reads what was spilled. Each framework's adapter is a submodule."""

from dsh.spill_agents._readback.definitions import ToolDefinition
from dsh.spill_agents._readback.page import Answer
from dsh.spill_agents._readback.tools import SpillTools

__all__ = ["Answer", "SpillTools", "ToolDefinition"]
