"""Starts a program on Windows in a job object, which kills all its processes when our handle closes.

The handle closes however we end. The program starts suspended and runs only once it is in the job, so that
nothing that it starts is outside.
"""

import ctypes
import errno
import os
import subprocess
import sys
from collections.abc import Sequence
from ctypes import wintypes

from dsh.spill_cli._os.windows_quoting import batch_line

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMIT_INFORMATION = 9
# A process that expressly asks to leave the job may: to refuse would make its start fail.
_KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 0x2000, 0x800
_KILLED = 137
_BATCH_SUFFIXES = (".bat", ".cmd")
_SUFFIXES = (".com", ".exe", *_BATCH_SUFFIXES)

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with the fields that we leave at zero in groups."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priorities", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_sizes", ctypes.c_size_t * 4),
    )


class Job:
    """A running program, and all that it starts."""

    def __init__(
        self, command: Sequence[str], *, stdin: int | None = None, stdout: int, stderr: int | None = None
    ) -> None:
        program, line = _program_and_line(command)
        handle = _checked(_kernel32.CreateJobObjectW(None, None))
        self._handle: wintypes.HANDLE | None = wintypes.HANDLE(handle)
        try:
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _BREAKAWAY_OK)
            _checked(
                _kernel32.SetInformationJobObject(
                    self._handle, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
                )
            )
            self.process = subprocess.Popen(
                line,
                executable=program,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                creationflags=_CREATE_SUSPENDED,
            )
            self._adopt_and_resume()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Kill every process that is left."""
        handle, self._handle = self._handle, None
        if handle is not None:
            # Closing alone would give them the status 0.
            _kernel32.TerminateJobObject(handle, _KILLED)
            _kernel32.CloseHandle(handle)

    def _adopt_and_resume(self) -> None:
        access = 0x1 | 0x100 | 0x800  # To terminate, to set quotas, and to resume.
        process = wintypes.HANDLE(_kernel32.OpenProcess(access, False, self.process.pid))
        try:
            _checked(_kernel32.AssignProcessToJobObject(self._handle, process))
            # `Popen` does not keep the thread's handle, which `ResumeThread` would need.
            if ctypes.WinDLL("ntdll").NtResumeProcess(process):
                raise OSError(errno.EPERM, "it could not be resumed")
        except OSError:
            self.process.kill()
            self.process.communicate()
            raise
        finally:
            _kernel32.CloseHandle(process)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _program_and_line(command: Sequence[str]) -> tuple[str, str]:
    """Return the file to execute and its command line. A batch file goes through cmd.exe."""
    program = _find(command[0])
    if not program.lower().endswith(_BATCH_SUFFIXES):
        return program, subprocess.list2cmdline([os.path.normpath(command[0]), *command[1:]])
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return shell, batch_line([program, *command[1:]])


def _find(name: str) -> str:
    """Return the full path of a program, as a shell finds it: `npx` is `npx.cmd` on PATH."""
    # `shutil.which` would look in the current folder first, and may find the `npx` that is meant for bash.
    folders = (
        [""] if os.path.dirname(name) else [folder.strip('"') for folder in os.get_exec_path() if folder]
    )
    for folder in folders:
        # This also drops the dots and spaces that Windows ignores at the end of a name.
        path = os.path.abspath(os.path.join(folder, name))
        for suffix in ("",) if path.lower().endswith(_SUFFIXES) else _SUFFIXES:
            if os.path.isfile(path + suffix):
                return path + suffix
    if os.path.dirname(name) and os.path.exists(name):
        raise PermissionError(errno.EACCES, f"a program's name ends in one of {', '.join(_SUFFIXES)}")
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
