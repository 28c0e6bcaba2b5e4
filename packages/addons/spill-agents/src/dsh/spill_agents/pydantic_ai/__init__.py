"""The adapter for Pydantic AI. It needs the `pydantic-ai` extra."""

try:
    from dsh.spill_agents.pydantic_ai._capability import SpillCapability
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[pydantic-ai]: {error}", name=error.name) from error

__all__ = ["SpillCapability"]
