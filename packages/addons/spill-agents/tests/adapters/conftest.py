"""The real frameworks behind one interface. Only the model is scripted, and nothing is traced."""

import sys

import agents
import pydantic_ai
import pytest

from dsh.spill import SpillRef, SpillStorageError, SpillStore
from dsh.spill_local import LocalSpillStore

from .hosts.adk import Adk
from .hosts.base import EVENTS
from .hosts.langchain import LangChain
from .hosts.openai_agents import OpenAIAgents
from .hosts.pydantic_ai import PydanticAI
from .hosts.strands import Strands

HOSTS = {
    "langchain": LangChain,
    "pydantic_ai": PydanticAI,
    "openai_agents": OpenAIAgents,
    "strands": Strands,
    "adk": Adk,
}


@pytest.fixture(autouse=True)
def events():
    EVENTS.clear()
    return EVENTS


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", False)
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)


@pytest.fixture
def store(tmp_path):
    return LocalSpillStore(tmp_path / "spill")


@pytest.fixture
def artifacts(tmp_path):
    """Return a function that lists what has been saved."""
    return lambda: list((tmp_path / "spill").glob("session-*/*.txt"))


@pytest.fixture
def make_host(store, tmp_path):
    return lambda name, mode="async": HOSTS[name](store, mode, tmp_path)


@pytest.fixture(params=[*HOSTS, "langchain-sync"])
def host(request, make_host):
    """Each framework, and the one whose sync path is separate code."""
    return make_host(*request.param.split("-"))


@pytest.fixture(params=[f"{name}-{mode}" for name in HOSTS for mode in ("async", "sync", "stream")])
def host_in_each_mode(request, make_host):
    return make_host(*request.param.split("-"))


@pytest.fixture(scope="session")
def log():
    """2 MB of lines with quotes, and one in the middle that no preview has a reason to show."""
    lines = [f'{n:06} GET "/items/{n}" 200 in {n % 97} ms, served from the cache' for n in range(36_000)]
    lines[17_321] = lines[17_321].replace("the cache", "the attic")
    return "\n".join(lines)


@pytest.fixture(scope="session")
def rows():
    return {"rows": [{"id": n, "name": f"café {n}", "ok": True, "note": None} for n in range(5_000)]}


@pytest.fixture
def save_only_store():
    class SaveOnly(SpillStore):
        async def save_text(self, request, /):
            return SpillRef(locator="vault:1", bytes=len(request.content), retrieval_hint="Ask the operator.")

    return SaveOnly()


@pytest.fixture
def broken_store():
    class Broken(SpillStore):
        attempts = 0

        async def save_text(self, request, /):
            self.attempts += 1
            raise SpillStorageError("the disk is full")

    return Broken()


@pytest.fixture
def mcp_command(tmp_path):
    """The command of a real MCP server on stdio."""
    server = tmp_path / "server.py"
    server.write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('logs')\n"
        "@server.tool()\n"
        "def dump() -> str:\n"
        "    return 'a line from the server\\n' * 50_000\n"
        "server.run()\n"
    )
    return {"command": sys.executable, "args": [str(server)]}
