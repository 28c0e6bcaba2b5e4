"""Starts the command, and turns its outcome into an exit status.

A coding agent may put `dsh-spill run --` before every command, and importing click takes longer than many of
those. So that form and the plain hook, which have no option to parse, bypass click. It gets all others.
"""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

from dsh.spill_cli._defaults import CAP_VARIABLE
from dsh.spill_cli._errors import UsageError, exit_on_closed_pipe
from dsh.spill_cli._terminal import warn

_HOOK = ["hook", "claude-code"]


def main() -> NoReturn:
    """Run the command line and exit. A mistake gets one line on stderr and status 2."""
    exit_after(_dispatch)


def exit_after(action: Callable[[], int]) -> NoReturn:
    """Exit with the status that `action` returns, or with the one for its failure."""
    # Python leaves a closed stream as None, and `print` would then send warnings to stdout.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    try:
        if sys.stdout is None:
            raise UsageError(f"stdout is closed; to discard the output, send it to {os.devnull}")
        sys.exit(action())
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        exit_on_closed_pipe()
    except Exception as error:
        from dsh.spill import SpillError

        if not isinstance(error, UsageError | SpillError | OSError):
            raise
        warn(str(error))
    sys.exit(2)


def _dispatch() -> int:
    arguments = sys.argv[1:]
    # Only click knows how to read a size.
    if not os.environ.get(CAP_VARIABLE):
        if arguments[:2] == ["run", "--"] and arguments[2:]:
            from dsh.spill_cli._capture import Settings, run_command
            from dsh.spill_cli._store import default_location

            return run_command(arguments[2:], Settings(location=default_location()))
        if arguments == _HOOK:
            from dsh.spill_cli._hooks.hook import answer_event
            from dsh.spill_cli._store import default_location

            return answer_event(default_location())

    from dsh.spill_cli._commands import parse_and_run

    try:
        return parse_and_run(arguments)
    except UsageError as error:
        if arguments[:2] != _HOOK:
            raise
        # The host takes status 2 for an objection to the tool's result, and tells the model.
        warn(str(error))
        return 1
