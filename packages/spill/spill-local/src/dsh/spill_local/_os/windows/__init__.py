"""The operating system interface on Windows. `api` declares the system calls that the other modules use."""

import sys

if sys.platform == "win32":
    from dsh.spill_local._os.windows.files import Directory, after_fork, flush, now_ns, touch, try_lock
    from dsh.spill_local._os.windows.paths import default_root, earlier_default_roots, path_below, real_path

    __all__ = [
        "Directory",
        "after_fork",
        "default_root",
        "earlier_default_roots",
        "flush",
        "now_ns",
        "path_below",
        "real_path",
        "touch",
        "try_lock",
    ]
