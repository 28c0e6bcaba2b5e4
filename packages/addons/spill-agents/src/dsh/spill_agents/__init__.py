"""Tools with which a model searches and reads what was spilled. Each framework's adapter is a submodule."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Answer", "SpillTools", "ToolDefinition"]

if TYPE_CHECKING:
    from dsh.spill_agents._readback.definitions import ToolDefinition
    from dsh.spill_agents._readback.page import Answer
    from dsh.spill_agents._readback.tools import SpillTools
else:
    # Each name is loaded on first use, so that a query's child process starts without asyncio and RE2.
    _MODULES = {"Answer": "page", "SpillTools": "tools", "ToolDefinition": "definitions"}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}._readback.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
