"""Everything that depends on the operating system. No other part of the command asks which one it is on.

`posix` and `windows` each define the names below, and `common` holds what is the same on both.

- Programs: `Child` for `run`, `Server` for the proxy, `exit_status` and `launch_failure`.
- The shell prefix: `HAS_SHELL_PREFIX`, `become`, `run_attached` and `open_stdout_file`.
- Signals: `STOP_SIGNALS`, `USER_SIGNALS` and `caught_signals`.
- Bytes in and out: `Reader`, `print_bytes`, `takes_at_once` and `claim_stdio`.
- Names: `shell_line`, `SCRIPT_SUFFIX`, `name_for_user` and `claim_folder`.
"""

import sys

from dsh.spill_cli._os.common import caught_signals, exit_status, launch_failure

if sys.platform == "win32":
    from dsh.spill_cli._os import windows as _system
else:
    from dsh.spill_cli._os import posix as _system

__all__ = ["caught_signals", "exit_status", "launch_failure"]

HAS_SHELL_PREFIX = _system.HAS_SHELL_PREFIX
SCRIPT_SUFFIX = _system.SCRIPT_SUFFIX
STOP_SIGNALS = _system.STOP_SIGNALS
USER_SIGNALS = _system.USER_SIGNALS
Child = _system.Child
Reader = _system.Reader
Server = _system.Server
become = _system.become
claim_folder = _system.claim_folder
claim_stdio = _system.claim_stdio
name_for_user = _system.name_for_user
open_stdout_file = _system.open_stdout_file
print_bytes = _system.print_bytes
run_attached = _system.run_attached
shell_line = _system.shell_line
takes_at_once = _system.takes_at_once
