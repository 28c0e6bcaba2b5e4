"""All that the store needs from the operating system. No other module depends on which one it is.

`Directory` is a private directory, and the only way to reach a file. The functions work on the file
descriptors that it gives out.
"""

from dsh.spill_local._os.posix import Directory, flush, read_at, touch, try_lock

__all__ = ["Directory", "flush", "read_at", "touch", "try_lock"]
