"""The command line of the proxy."""

import asyncio
import re
import secrets
from functools import partial

import click

from dsh.spill import SessionId
from dsh.spill_agents.mcp import ToolList
from dsh.spill_cli._commands.options import cap_option, store_option
from dsh.spill_cli._proxy.events import event_writer
from dsh.spill_cli._proxy.process import run_proxy
from dsh.spill_cli._proxy.relay import Relay
from dsh.spill_cli._store import open_store
from dsh.spill_policy import SpillPolicy


@click.command(context_settings={"allow_interspersed_args": False})
@store_option
@cap_option
@click.option(
    "--session", metavar="ID", help="The session that owns the artifacts. The default is a new one."
)
@click.option(
    "--skip-tool",
    "skip_tools",
    metavar="NAME",
    multiple=True,
    help="Leave this tool's results and output schema alone. Repeat it for more tools.",
)
@click.option(
    "--tool-prefix",
    metavar="PREFIX",
    default="spill_",
    show_default=True,
    help="How the names of the read-back tools begin.",
)
@click.option("--events", metavar="FILE", help="Append a line of JSON to FILE for each oversized result.")
@click.argument("server", nargs=-1, required=True, metavar="-- SERVER...")
def mcp(
    location: str | None,
    max_inline_bytes: int,
    session: str | None,
    skip_tools: tuple[str, ...],
    tool_prefix: str,
    events: str | None,
    server: tuple[str, ...],
) -> int:
    """Run an MCP server and bound its tool results.

    SERVER is the command that starts a stdio server. The client also gets tools that search, read
    and query whatever was left out.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", tool_prefix):
        raise click.UsageError("--tool-prefix takes a letter and up to 39 more letters, digits, _ or -")
    policy = SpillPolicy(
        open_store(location),
        max_inline_bytes=max_inline_bytes,
        skip_tools=skip_tools,
        on_spill=None if events is None else event_writer(events),
    )
    tools = ToolList(policy, prefix=tool_prefix)
    owner = SessionId(session or f"mcp-{secrets.token_hex(8)}")
    return asyncio.run(run_proxy(server, partial(Relay, tools=tools, session=owner)))
