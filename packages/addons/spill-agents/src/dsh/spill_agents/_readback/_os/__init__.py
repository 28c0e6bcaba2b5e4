"""What read-back needs from the operating system. `posix` and `windows` each define these names.

- `python_program()`: the interpreter for a child process.
- `CHILD_VARIABLES`: the environment variables that Python may need in order to start.
- `CHILD_FLAGS`: the `creationflags` for a child process.
- `limit_this_process(seconds, memory)`: caps the processor time and the memory of the caller.
- `allow_files(allowed)`: keeps the caller from opening files, where the system can, or lets it again.
- `at_fork(before, after_in_parent, after_in_child)`: registers functions, where the system can fork.
"""

import sys

if sys.platform == "win32":
    from dsh.spill_agents._readback._os import windows as _system
else:
    from dsh.spill_agents._readback._os import posix as _system

CHILD_FLAGS = _system.CHILD_FLAGS
CHILD_VARIABLES = _system.CHILD_VARIABLES
allow_files = _system.allow_files
at_fork = _system.at_fork
limit_this_process = _system.limit_this_process
python_program = _system.python_program
