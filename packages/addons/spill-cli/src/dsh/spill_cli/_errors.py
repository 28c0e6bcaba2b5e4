"""How the command fails. None of this needs an import of click."""

import os
import sys
from typing import NoReturn


class UsageError(Exception):
    """The command cannot do what was asked. It prints the message as one line and exits with 2."""


def exit_on_closed_pipe() -> NoReturn:
    """Exit silently with 141, as a program that SIGPIPE ends does, because the reader of stdout has left."""
    # Python flushes stdout as it exits, and would report that failure.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(141)
