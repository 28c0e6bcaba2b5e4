"""Confines the process that runs a jq filter. That script loads this by its path, as it has no package."""

import os
import resource
from contextlib import suppress


def confine(seconds: int, memory: int) -> None:
    os.environ.clear()
    # With no descriptor to spare no file can be opened, not even the ~/.jq that jq loads unasked.
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The time limit ends a process whose parent died. Setting one fails if a lower limit is already in
    # force, and macOS refuses a limit on memory.
    for kind, limit in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory)):
        with suppress(ValueError):
            resource.setrlimit(kind, (limit, limit))
