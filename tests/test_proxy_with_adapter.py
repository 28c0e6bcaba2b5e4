"""The real proxy and an adapter together. ADK's quoting takes the proxy's preview over the cap."""

import json
import sys

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.genai.types import Content, Part
from mcp import StdioServerParameters

from dsh.spill_agents.adk import SpillPlugin
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

SERVER = """
import keyword, random
from mcp.server.mcpserver import MCPServer

server = MCPServer("items")

@server.tool(structured_output=False)
def items() -> str:
    pick = random.Random(0).sample
    return "".join(f'item {n} is called "{" ".join(pick(keyword.kwlist, 6))}"\\n' for n in range(50_000))

server.run()
"""


class Model(BaseLlm):
    """Calls the tool, and then searches the artifact that the result's notice names."""

    model: str = "scripted"
    seen: list

    async def generate_content_async(self, llm_request, stream=False):
        if response := llm_request.contents[-1].parts[0].function_response:
            self.seen.append(response.response)
        part = Part(text="done")
        if not self.seen:
            part = Part.from_function_call(name="items", args={})
        elif len(self.seen) == 1:
            locator = self.seen[0]["result"].rpartition("Full text: ")[2].partition("\n")[0]
            part = Part.from_function_call(
                name="spill_grep", args={"locator": locator, "pattern": "item 31337 "}
            )
        yield LlmResponse(content=Content(role="model", parts=[part]))


async def test_the_notice_leads_straight_to_the_servers_whole_output(tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    proxy = ["-m", "dsh.spill_cli", "mcp", "--store", str(tmp_path / "spill"), "--tool-prefix", "proxy_"]
    server = StdioServerParameters(command=sys.executable, args=[*proxy, "--", sys.executable, "-c", SERVER])
    tools = McpToolset(connection_params=StdioConnectionParams(server_params=server, timeout=120))
    model, events = Model(seen=[]), []
    policy = SpillPolicy(LocalSpillStore(tmp_path / "spill"), on_spill=events.append)
    app = App(
        name="app",
        root_agent=LlmAgent(name="main", model=model, tools=[tools]),
        plugins=[SpillPlugin(policy)],
    )
    async with InMemoryRunner(app=app) as runner:
        await runner.run_debug("go", quiet=True)
    preview, found = model.seen
    assert len(events) == 1
    assert len(json.dumps(preview)) <= 16_384
    assert preview["result"].count("Full text:") == 1
    assert "item 31337 is called" in found["result"]
