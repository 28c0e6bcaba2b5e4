"""`dsh-spill-shell`, the program that Claude Code puts before every shell line.

The host gives its shell tool a new file as stdout. It shows that file while a command runs in the background,
and reads it when the command ends. So the command writes straight to the file, as it would without us, and
afterwards we replace the file's content if it is over the cap. If stdout is a pipe instead, we work as
`run --stream` does. A line that is not the shell tool's is executed in place of this process.
"""

import os
import stat
import sys
from typing import NoReturn

from dsh.spill_cli import _os
from dsh.spill_cli._defaults import CAP_VARIABLE, PREFIX_CAP, SESSION
from dsh.spill_cli._errors import UsageError
from dsh.spill_cli._hooks import recognise
from dsh.spill_cli._main import exit_after
from dsh.spill_cli._terminal import warn

_USAGE = """\
usage: dsh-spill-shell COMMAND

Claude Code's shell prefix. It bounds the output of the shell tool, and runs any other COMMAND unchanged.
`dsh-spill config claude-code` prints the settings. To bound a command yourself, use `dsh-spill run`."""


def main() -> NoReturn:
    exit_after(_run)


def _run() -> int:
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    if not _os.HAS_SHELL_PREFIX:
        raise UsageError("dsh-spill-shell does not work on Windows; remove CLAUDE_CODE_SHELL_PREFIX")
    if len(sys.argv) != 2:
        raise UsageError("dsh-spill-shell takes one argument, a shell line; see dsh-spill-shell --help")
    line = sys.argv[1]
    # The Monitor tool has the same line, but a socket as stdout. The host acts on each line that comes there.
    is_ours = recognise.is_shell_tool(line) and not stat.S_ISSOCK(os.fstat(1).st_mode)
    shell = [_users_shell(), "-c", line] if recognise.is_for_users_shell(line) else _through_sh(line)
    try:
        if is_ours:
            os.environ[CAP_VARIABLE] = str(PREFIX_CAP)
            command = recognise.models_command(line)
            if not recognise.is_read_back_command(command):
                return _run_bounded(shell, command)
        _os.become(shell)
    except (FileNotFoundError, PermissionError) as error:
        return _os.launch_failure(shell, error)


def _through_sh(line: str) -> list[str]:
    # Debian's sh would stay as a server's parent, and take the signal with which the host stops the server.
    if (program := recognise.lone_program(line)) is not None:
        line = f"case $(command -v -- {program}) in */*) exec {line};; esac\n{line}"
    return ["/bin/sh", "-c", line]


def _users_shell() -> str:
    # For its shell tool, the host sets $SHELL to the bash or zsh that it chose.
    shell = os.environ.get("SHELL", "")
    return shell if any(name in os.path.basename(shell) for name in ("bash", "zsh")) else "bash"


def _run_bounded(shell: list[str], command: str) -> int:
    session = os.environ.get("CLAUDE_CODE_SESSION_ID") or SESSION
    output = _os.open_stdout_file()
    if output is None:
        return _run_streaming(shell, command, session)
    with output:
        status = _os.run_attached(shell)
        if os.fstat(output.fileno()).st_size > PREFIX_CAP:
            try:
                from dsh.spill_cli._hooks.replace import replace_stdout_file

                replace_stdout_file(output, command, session)
            except Exception as error:  # The command has run, and its output and status must stand.
                warn(f"could not spill the output, so it is left whole: {error}")
    return status


def _run_streaming(shell: list[str], command: str, session: str) -> int:
    from dsh.spill_cli._capture import Settings, run_command
    from dsh.spill_cli._store import default_location

    settings = Settings(default_location(), PREFIX_CAP, session=session, stream=True)
    try:
        return run_command(shell, settings, tool_name="Bash", arguments={"command": command})
    except UsageError as error:  # The store is checked before the command starts.
        warn(f"{error}; the output is left whole")
        _os.become(shell)
