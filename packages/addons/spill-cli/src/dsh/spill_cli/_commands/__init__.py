"""The table of subcommands, and how a failure reaches the user.

Each subcommand is a click command with its own name, in the module that the table gives.
"""

import importlib
import logging
import os
import sys
from typing import NoReturn

import click

from dsh.spill import SpillError
from dsh.spill_cli._errors import UsageError
from dsh.spill_cli._terminal import WarningHandler, warn

# A command's module is imported only when it is used, so that each starts quickly.
_COMMANDS = {
    "run": "_commands.capture",
    "pipe": "_commands.capture",
    "grep": "_commands.readback",
    "read": "_commands.readback",
    "query": "_commands.readback",
    "cat": "_commands.readback",
    "mcp": "_proxy",
    "ls": "_commands.upkeep",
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dsh-spill-cli")
def _group() -> None:
    """Save long output privately, show a bounded preview, and read the rest back."""


def main() -> NoReturn:
    """Run the command line and exit. A mistake gets one line on stderr and status 2."""
    # Python leaves a closed stream as None, and `print` would then send warnings to stdout.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    logging.getLogger("dsh").addHandler(WarningHandler())
    try:
        if sys.stdout is None:
            raise click.ClickException("stdout is closed; to discard the output, send it to /dev/null")
        sys.exit(_group.main(prog_name="dsh-spill", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        warn(error.format_message())
    except (UsageError, SpillError, OSError) as error:
        warn(str(error))
    sys.exit(2)
