"""All that the store needs from the operating system. No other module depends on which one it is.

`Directory` is a private directory, and the only way to reach a file. `flush`, `touch` and `try_lock` work on
the file descriptors that it gives out. The POSIX module's docstrings state the contract for both systems.
"""

import sys

if sys.platform == "win32":
    from dsh.spill_local._os import windows as _system
else:
    from dsh.spill_local._os import posix as _system

Directory = _system.Directory
flush = _system.flush
touch = _system.touch
try_lock = _system.try_lock
now_ns = _system.now_ns
after_fork = _system.after_fork

default_root = _system.default_root
earlier_default_roots = _system.earlier_default_roots
real_path = _system.real_path
path_below = _system.path_below
