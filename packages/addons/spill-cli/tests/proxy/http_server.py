"""Serves the sample tools on 127.0.0.1, given a kind of server and a port, and prints the port.

Only a request with the header `Authorization: Bearer sesame` is let in.
"""

import asyncio
import os
import socket
import sys
from typing import Annotated

import sdk_server
import uvicorn
from pydantic import Field
from starlette.responses import JSONResponse

kind, port = sys.argv[1:]


def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return f"in {region}"


def rows(count: int) -> list[dict]:
    return [{"id": number, "weight": 1e-7} for number in range(count)]


async def crash() -> str:
    await asyncio.sleep(0)
    os._exit(1)


if kind == "fastmcp":
    os.environ |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    from fastmcp import FastMCP

    server = FastMCP("sample", tools=[sdk_server.add, sdk_server.log, locate, rows, crash])
    app = server.http_app()
else:
    for tool in (locate, rows, crash):
        sdk_server.server.add_tool(tool)
    app = sdk_server.server.streamable_http_app(json_response=kind == "sdk-json")


async def guarded(scope, receive, send):
    allowed = scope["type"] != "http" or (b"authorization", b"Bearer sesame") in scope["headers"]
    await (app if allowed else JSONResponse({"error": "invalid_token"}, 401))(scope, receive, send)


listener = socket.create_server(("127.0.0.1", int(port)))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(guarded, log_level="critical", ws="none")).run([listener])
