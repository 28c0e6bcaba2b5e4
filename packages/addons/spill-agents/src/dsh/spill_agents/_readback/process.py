"""Starts a module of this package in a child process.

The child gets this process's import path. It runs no site code, and has no environment beyond what Python
may need in order to start.
"""

import os
import subprocess
import sys
from typing import IO

from dsh.spill_agents._readback import _os
from dsh.spill_agents._readback.turns import fork_safe_lock

_START = "import sys; name, *sys.path = sys.argv[1:]; __import__(name); sys.modules[name].main()"
# A fork in the middle of `Popen` would copy the pipe that it waits on, and hold it up until that copy ends.
_STARTING = fork_safe_lock()

Stream = IO[bytes] | int


def start_child(module: str, stdin: Stream, stdout: Stream, stderr: Stream) -> subprocess.Popen[bytes]:
    """Start a process that calls `main()` in `module`."""
    # An editable install may find the packages by a hook, so that they are not on the path.
    folders = [*sys.path, *map(os.path.dirname, sys.modules["dsh"].__path__)]
    paths = dict.fromkeys(os.path.abspath(folder) for folder in folders if folder)
    with _STARTING:
        return subprocess.Popen(
            [_os.python_program(), "-I", "-S", "-c", _START, module, *paths],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env={name: os.environ[name] for name in _os.CHILD_VARIABLES if name in os.environ},
            creationflags=_os.CHILD_FLAGS,
        )
