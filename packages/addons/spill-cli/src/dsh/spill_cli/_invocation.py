"""Says how to call this command from another shell or program, wherever it is installed."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from dsh.spill_cli import _os

_NAME = "dsh-spill"


def command_line(arguments: Sequence[str]) -> str:
    """Return a line that runs `dsh-spill` with these arguments, in the shell that started us."""
    return _os.shell_line([*([_NAME] if _is_on_path() else program()), *arguments])


def program() -> list[str]:
    """Return the words that start `dsh-spill` from any folder, whatever `PATH` is."""
    script = find_script(_NAME)
    return [script] if script else [Path(sys.executable).as_posix(), "-m", "dsh.spill_cli"]


def find_script(name: str) -> str | None:
    """Return the absolute path of one of this installation's scripts, with forward slashes."""
    folders = [sysconfig.get_path("scripts")]
    # Installers such as `pip --user` put scripts elsewhere, and then the running script shows where.
    if os.path.basename(sys.argv[0]).startswith(_NAME):
        folders.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    paths = (Path(folder, name + _os.SCRIPT_SUFFIX) for folder in folders)
    return next((path.as_posix() for path in paths if path.is_file()), None)


@cache
def _is_on_path() -> bool:
    """Tell whether the bare name runs this very installation in the shell that started us."""
    folders = os.get_exec_path()
    # `uvx` and `uv run` set $UV, and put our folder on PATH for us alone.
    if "UV" in os.environ:
        ours = os.path.realpath(sysconfig.get_path("scripts"))
        with_ours = [os.path.realpath(folder) == ours for folder in folders]
        if any(with_ours):
            del folders[with_ours.index(True)]
    found = shutil.which(_NAME, path=os.pathsep.join(filter(os.path.isabs, folders)))
    script = find_script(_NAME)
    return found is not None and script is not None and os.path.samefile(found, script)
