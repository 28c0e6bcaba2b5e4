"""The options of `dsh-spill mcp` and `dsh-spill serve`, and the server that each puts behind the relay."""

import re
import secrets
from collections.abc import Sequence
from functools import partial

import click

from dsh.spill import SessionId
from dsh.spill_agents.mcp import ToolList
from dsh.spill_cli import _os
from dsh.spill_cli._commands.options import cap_option, preview_option, store_option
from dsh.spill_cli._errors import UsageError
from dsh.spill_cli._proxy.events import event_writer
from dsh.spill_cli._proxy.process import run_proxy
from dsh.spill_cli._proxy.relay import Relay
from dsh.spill_cli._proxy.thread_server import ThreadServer
from dsh.spill_cli._store import open_store
from dsh.spill_policy import SpillPolicy


def _check_prefix(ctx: click.Context, param: click.Parameter, prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", prefix):
        raise UsageError("--tool-prefix takes a letter and up to 39 more letters, digits, _ or -")
    return prefix


_prefix_option = click.option(
    "--tool-prefix",
    metavar="PREFIX",
    default="spill_",
    show_default=True,
    callback=_check_prefix,
    help="How the names of the read-back tools begin.",
)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--url", metavar="URL", help="Connect to this Streamable HTTP server, in place of SERVER.")
@click.option(
    "--header",
    "headers",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Send this header to --url. ${VARIABLE} is read from the environment. Repeat it for more headers.",
)
@store_option
@cap_option
@preview_option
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
@click.option("--bound-resources", is_flag=True, help="Bound what resources/read returns too.")
@_prefix_option
@click.option("--events", metavar="FILE", help="Append a line of JSON to FILE for each oversized result.")
@click.argument("command", nargs=-1, metavar="[-- SERVER...]")
def mcp(
    url: str | None,
    headers: tuple[str, ...],
    location: str | None,
    max_inline_bytes: int,
    preview_bytes: int | None,
    session: str | None,
    skip_tools: tuple[str, ...],
    bound_resources: bool,
    tool_prefix: str,
    events: str | None,
    command: tuple[str, ...],
) -> int:
    """Stand before an MCP server and bound its tool results.

    SERVER is the command that starts a stdio server. The client also gets tools that search, read
    and query whatever was left out.
    """
    if (url is None) == (not command):
        raise UsageError("give either the command that starts a server, after --, or --url URL")
    if headers and url is None:
        raise UsageError("--header needs --url; a server on stdio gets the environment")
    policy = SpillPolicy(
        open_store(location),
        max_inline_bytes=max_inline_bytes,
        preview_bytes=preview_bytes,
        skip_tools=skip_tools,
        on_spill=None if events is None else event_writer(events),
    )
    make_relay = partial(
        Relay,
        tools=ToolList(policy, prefix=tool_prefix),
        session=SessionId(session or f"mcp-{secrets.token_hex(8)}"),
        bound_resources=bound_resources,
        list_before_calls=url is not None,
    )
    if url is not None:
        return run_proxy(_connect(url, headers), make_relay)
    try:
        server = _os.Server(command)
    except OSError as error:
        return _os.launch_failure(command, error)
    return run_proxy(server, make_relay)


@click.command()
@store_option
@cap_option
@_prefix_option
def serve(location: str | None, max_inline_bytes: int, tool_prefix: str) -> int:
    """Run an MCP server that has only the read-back tools.

    It is for a host that gets notices, such as from a hook, and has no shell to follow them with.
    """
    from dsh.spill_cli._proxy.empty_server import serve_no_tools

    tools = ToolList(SpillPolicy(open_store(location), max_inline_bytes=max_inline_bytes), prefix=tool_prefix)
    return run_proxy(ThreadServer(serve_no_tools), partial(Relay, tools=tools, session=SessionId("serve")))


def _connect(url: str, headers: Sequence[str]) -> ThreadServer:
    from dsh.spill_cli._proxy.http.address import parse_address

    address = parse_address(url, headers)
    try:
        from dsh.spill_cli._proxy.http.connection import serve_over_http
    except ModuleNotFoundError as error:
        raise UsageError(f"--url needs the http extra; install dsh-spill-cli[http] ({error})") from error
    return ThreadServer(partial(serve_over_http, address))
