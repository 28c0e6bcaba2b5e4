"""Linux and macOS, where a process limits itself with `setrlimit`."""

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress

assert sys.platform != "win32"

CHILD_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")
CHILD_FLAGS = 0


def python_program() -> str:
    return sys.executable


def limit_this_process(seconds: int, memory: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Setting a limit fails if a lower one is already in force, and macOS refuses a limit on memory.
    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory)):
        with suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))


def allow_files(allowed: bool) -> None:
    # With no descriptor to spare no file can be opened, not even the ~/.jq that jq loads unasked.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (16 if allowed else 0, most))


def at_fork(
    before: Callable[[], object], after_in_parent: Callable[[], object], after_in_child: Callable[[], object]
) -> None:
    os.register_at_fork(before=before, after_in_parent=after_in_parent, after_in_child=after_in_child)
