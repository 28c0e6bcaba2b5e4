"""The command lines of `hook` and `config`, which connect us to a ready-made agent."""

import click

from dsh.spill_cli._commands.options import cap_option, preview_option, store_option
from dsh.spill_cli._hooks.config import HOSTS, config_for
from dsh.spill_cli._hooks.hook import answer_event
from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._store import open_store, portable


@click.command()
@click.argument("host", type=click.Choice(["claude-code"]), expose_value=False)
@store_option
@cap_option
@preview_option
def hook(location: str | None, max_inline_bytes: int, preview_bytes: int | None) -> int:
    """Bound a coding agent's tool result, as its hook.

    It reads a PostToolUse event on stdin. `dsh-spill config claude-code` prints the settings.
    """
    return answer_event(location, max_inline_bytes, preview_bytes)


@click.command()
@click.argument("host", type=click.Choice(list(HOSTS)))
@click.argument("server", nargs=-1)
@click.option("--name", default="spill", show_default=True, help="The name of the MCP entry.")
@store_option
def config(host: str, server: tuple[str, ...], name: str, location: str | None) -> None:
    """Print the settings to paste into a host.

    With `-- SERVER...`, they put that MCP server behind the proxy. Which file they go in is printed on
    stderr. No file is changed.
    """
    store = None if location is None else portable(location, open_store(location))
    text, notes = config_for(host, server, name, store)
    print_bytes(f"{text}\n".encode(errors="surrogateescape"))
    click.echo("\n".join(notes), err=True)
