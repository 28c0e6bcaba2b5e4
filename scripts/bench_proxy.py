"""What `dsh-spill mcp` adds to a small call, and whether its memory grows.

Round trip: two connections to the same kind of server stay open, one direct and one proxied. They
take turns to call an `echo` tool, and the medians are compared. The tool has no output schema, so
the client does the same work on both. The last row is the worst case, a client and a server that
only read and write lines: it shows the proxy's own cost, which no real pair makes so large a share.

Memory: the proxy's resident size as `ps` reports it, over 10,000 calls. Of each 100, one result is
100 kB and is spilled, and one call searches it.
"""

import argparse
import asyncio
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from benchlib import Action, median_seconds, print_machine, print_table, sample_log

SDK_SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("echo")

@server.tool(structured_output=False)
async def echo(message: str) -> str:
    return message

server.run()
"""
BARE_SERVER = """
import json, sys

for line in sys.stdin:
    request = json.loads(line)
    result = {"tools": []}
    if request["method"] == "tools/call":
        arguments = request["params"]["arguments"]
        text = arguments.get("message") or open(arguments["path"]).read()
        result = {"content": [{"type": "text", "text": text}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
WARM_UP = 200

Call = Callable[..., str]


def behind_proxy(server: list[str], store: str) -> list[str]:
    return [sys.executable, "-m", "dsh.spill_cli", "mcp", "--store", store, "--", *server]


@contextmanager
def bare_client(command: list[str]) -> Iterator[tuple[Call, int]]:
    """Yield a function that calls a tool and returns its text, and the id of the process."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        count = 0

        def call(name: str, **arguments: Any) -> str:
            nonlocal count
            assert process.stdin
            assert process.stdout
            count += 1
            params = {"name": name, "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": count, "method": "tools/call", "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            result = json.loads(process.stdout.readline())["result"]
            assert not result.get("isError"), result
            return str(result["content"][0]["text"])

        yield call, process.pid


async def compare(direct: Action, proxied: Action, rounds: int) -> list[str]:
    actions = {"direct": direct, "proxied": proxied}
    await median_seconds(actions, WARM_UP)
    before, after = (await median_seconds(actions, rounds)).values()
    return [
        *(f"{seconds * 1000:.3f}" for seconds in (before, after, after - before)),
        f"{after / before - 1:.0%}",
    ]


async def with_official_client(server: list[str], mode: str, store: str, rounds: int) -> list[str]:
    def connect(command: list[str]) -> Client:
        return Client(StdioServerParameters(command=command[0], args=command[1:]), mode=mode)

    def echo(client: Client) -> Action:
        async def call() -> None:
            assert not (await client.call_tool("echo", {"message": "hello"})).is_error

        return call

    async with connect(server) as direct, connect(behind_proxy(server, store)) as proxied:
        return [direct.protocol_version, *await compare(echo(direct), echo(proxied), rounds)]


async def with_bare_client(server: list[str], store: str, rounds: int) -> list[str]:
    def echo(send: Call) -> Action:
        async def call() -> None:
            send("echo", message="hello")

        return call

    with bare_client(server) as (direct, _), bare_client(behind_proxy(server, store)) as (proxied, _):
        return ["none", *await compare(echo(direct), echo(proxied), rounds)]


def memory_rows(server: list[str], store: str) -> Iterator[list[str]]:
    log = Path(store, "sample.log")
    log.write_text(sample_log(100_000))
    with bare_client(behind_proxy(server, store)) as (call, pid):
        for done in range(100, 10_001, 100):
            for _ in range(98):
                call("echo", message="hello")
            [locator] = re.findall(
                r"^Full text: (.+)$", call("read", path=str(log), look_for="shard upload"), re.M
            )
            call("spill_grep", locator=locator, pattern=r"\[500\]")
            if done in (100, 1000, 2500, 5000, 7500, 10_000):
                kib = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)]))
                yield [f"{done:,}", f"{kib / 1024:.1f}"]


async def main(rounds: int, everything: str | None) -> None:
    sdk, bare = [sys.executable, "-c", SDK_SERVER], [sys.executable, "-c", BARE_SERVER]
    servers = [("Python SDK", sdk, "legacy"), ("Python SDK", sdk, "auto")]
    print_machine()
    if everything:
        servers.append(("server-everything", [everything, "stdio"], "auto"))
    else:
        print("server-everything is left out, because it is missing; .ci/install-tools installs it")
    with tempfile.TemporaryDirectory() as store:
        rows = [
            ["Python SDK", name, *await with_official_client(server, mode, store, rounds)]
            for name, server, mode in servers
        ]
        rows.append(["bare loop", "bare loop", *await with_bare_client(bare, store, rounds)])
        print_table(["client", "server", "protocol", "direct ms", "proxied ms", "added ms", "added"], rows)
        print_table(["calls", "proxy's resident MiB"], memory_rows(bare, store))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=1000, help="timed calls on each connection")
    tools = Path(__file__).resolve().parent.parent / ".tools/bin"
    asyncio.run(main(parser.parse_args().rounds, shutil.which("mcp-server-everything", path=tools)))
