"""The post-execute policy: oversized tool output in, a bounded preview and a locator out."""

from dsh.spill_policy._events import SpillEvent
from dsh.spill_policy._limits import ToolOverrides
from dsh.spill_policy._policy import SpillPolicy
from dsh.spill_policy._result import OtherBlock, TextBlock, ToolCall, ToolResult

__all__ = ["OtherBlock", "SpillEvent", "SpillPolicy", "TextBlock", "ToolCall", "ToolOverrides", "ToolResult"]
