"""An MCP server whose tools return as many lines as they are asked for."""

from mcp.server.mcpserver import Image, MCPServer

server = MCPServer("logs")


def lines(count):
    return "".join(f"order {n} shipped from depot {n % 7}\n" for n in range(count))


@server.tool(structured_output=False)
def text(count: int):
    return lines(count)


@server.tool()
def structured(count: int) -> str:
    return lines(count)


@server.tool(structured_output=False)
def picture(count: int):
    dot = "47494638396101000100800000000000ffffff2c00000000010001000002024401003b"
    return [lines(count), Image(data=bytes.fromhex(dot), format="gif")]


server.run()
