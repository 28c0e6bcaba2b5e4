"""The adapter for the OpenAI Agents SDK. It needs the `openai-agents` extra."""

try:
    from dsh.spill_agents.openai_agents._agents import with_spill
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[openai-agents]: {error}", name=error.name) from error

__all__ = ["with_spill"]
