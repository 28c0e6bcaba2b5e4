"""The adapter for LangChain's `create_agent`. It needs the `langchain` extra."""

try:
    from dsh.spill_agents.langchain._middleware import SpillMiddleware
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[langchain]: {error}", name=error.name) from error

__all__ = ["SpillMiddleware"]
