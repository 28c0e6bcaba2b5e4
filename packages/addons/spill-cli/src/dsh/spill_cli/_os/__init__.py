"""Everything that depends on the operating system. No other part of the command asks which one it is on."""

from dsh.spill_cli._os.posix import (
    STOP_SIGNALS,
    USER_SIGNALS,
    Server,
    caught_signals,
    claim_stdio,
    exit_status,
    launch_failure,
    print_bytes,
    takes_at_once,
)

__all__ = [
    "STOP_SIGNALS",
    "USER_SIGNALS",
    "Server",
    "caught_signals",
    "claim_stdio",
    "exit_status",
    "launch_failure",
    "print_bytes",
    "takes_at_once",
]
