"""A server on the official SDK. It speaks the era that its client opens with."""

from typing import Annotated

from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import CallToolResult, TextContent
from pydantic import BaseModel

server = MCPServer("sample", instructions="Sample tools.")


class Row(BaseModel):
    id: int
    name: str


class Table(BaseModel):
    rows: list[Row]


class Name(BaseModel):
    name: str


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
def log(lines: int) -> str:
    return "".join(f"step {number} gave {number * 7919 % 10007}\n" for number in range(lines))


@server.tool()
def table(rows: int) -> Annotated[CallToolResult, Table]:
    value = Table(rows=[Row(id=number, name=f"item-{number:08}") for number in range(rows)])
    return CallToolResult(content=[TextContent(text=f"{rows} rows")], structured_content=value.model_dump())


@server.tool(structured_output=False)
def screenshot(lines: int):
    return [log(lines), Image(data=bytes(50_000), format="png")]


@server.tool()
def fail(lines: int) -> str:
    raise ToolError(log(lines))


@server.tool()
async def count(ctx: Context) -> str:
    for step in range(3):
        await ctx.report_progress(step, 3)
    return "counted"


def ask_name() -> Elicit[Name]:
    return Elicit("Who is there?", Name)


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)], times: int) -> str:
    return f"Hello, {who.name}.\n" * times


@server.resource("sample://log")
def whole_log() -> str:
    return log(5000)


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}."


if __name__ == "__main__":
    server.run()
