"""The table of subcommands, and the click group that runs them.

Each subcommand is a click command with its own name, in the module that the table gives.
"""

import importlib
from collections.abc import Sequence

import click

from dsh.spill_cli._errors import UsageError, exit_on_closed_pipe

# A command's module is imported only when it is used, so that each starts quickly.
_COMMANDS = {
    "run": "_commands.capture",
    "pipe": "_commands.capture",
    "find": "_commands.readback",
    "grep": "_commands.readback",
    "read": "_commands.readback",
    "query": "_commands.readback",
    "cat": "_commands.readback",
    "mcp": "_proxy",
    "serve": "_proxy",
    "hook": "_commands.hosts",
    "config": "_commands.hosts",
    "ls": "_commands.upkeep",
    "stats": "_commands.upkeep",
    "prune": "_commands.upkeep",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"dsh.spill_cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Click would exit with 1, which for grep means that nothing matched.
            exit_on_closed_pipe()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dsh-spill-cli")
def _group() -> None:
    """Save long output privately, show a bounded preview, and read the rest back."""


def parse_and_run(arguments: Sequence[str]) -> int:
    """Run the subcommand that `arguments` name, and return its exit status."""
    try:
        # Given no arguments, click would read them itself, and on Windows expand `*`, `~` and `%NAME%`.
        status: int | None = _group.main(arguments, prog_name="dsh-spill", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.Abort:
        raise KeyboardInterrupt from None
    except click.ClickException as error:
        raise UsageError(error.format_message()) from error
    return status or 0
