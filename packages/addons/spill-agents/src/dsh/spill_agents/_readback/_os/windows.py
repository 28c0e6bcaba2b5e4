"""Windows, where a process limits itself by joining a job object."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import wintypes

assert sys.platform == "win32"

CHILD_VARIABLES = ("SYSTEMROOT", "PATH")
# DETACHED_PROCESS: the child needs no console, and a host that has none would flash one for each query.
CHILD_FLAGS = 0x8

_EXTENDED_LIMITS = 9
_LIMIT_PROCESS_TIME, _LIMIT_PROCESS_MEMORY, _DIE_WITHOUT_A_DIALOG = 0x2, 0x100, 0x400
_TICKS_PER_SECOND = 10_000_000


class JobLimits(ctypes.Structure):
    """`JOBOBJECT_EXTENDED_LIMIT_INFORMATION`."""

    _fields_ = (
        ("process_time", ctypes.c_int64),
        ("job_time", ctypes.c_int64),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_count", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority_and_scheduling", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("process_memory", ctypes.c_size_t),
        ("job_memory_and_peaks", ctypes.c_size_t * 3),
    )


def python_program() -> str:
    # A virtual environment's python.exe only starts the real one, which lives on if it is killed early.
    # `multiprocessing` goes round it in the same way.
    return getattr(sys, "_base_executable", sys.executable)


def limit_this_process(seconds: int, memory: int) -> None:
    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = wintypes.HANDLE
    limits = JobLimits(
        flags=_LIMIT_PROCESS_TIME | _LIMIT_PROCESS_MEMORY | _DIE_WITHOUT_A_DIALOG,
        process_time=seconds * _TICKS_PER_SECOND,
        process_memory=memory,
    )
    job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
    if not (
        job
        and kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        and kernel.AssignProcessToJobObject(job, wintypes.HANDLE(kernel.GetCurrentProcess()))
    ):
        raise ctypes.WinError(ctypes.get_last_error())


def allow_files(allowed: bool) -> None:
    """Windows has no such limit. jq finds its ~/.jq through the environment, which a query has cleared."""


def at_fork(
    before: Callable[[], object], after_in_parent: Callable[[], object], after_in_child: Callable[[], object]
) -> None:
    """Windows does not fork."""
