"""The Windows calls that Python's `os` module lacks, declared for ctypes. A failed call raises `OSError`."""

import ctypes
import errno
import sys
from collections.abc import Callable
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID
from typing import Any

assert sys.platform == "win32"

GENERIC_READ, GENERIC_WRITE = 0x8000_0000, 0x4000_0000
READ_CONTROL, FILE_WRITE_ATTRIBUTES = 0x2_0000, 0x100
FILE_SHARE_ALL = 0x7
CREATE_NEW, OPEN_EXISTING = 1, 3
FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT = 0x200_0000, 0x20_0000
LOCKFILE_EXCLUSIVE_NO_WAIT = 0x3

_INVALID_HANDLE = HANDLE(-1).value
_ERROR_ACCESS_DENIED, _ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION = 5, 32, 33
_STATUS_DELETE_PENDING = 0xC000_0056


class SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", DWORD), ("descriptor", LPVOID), ("inherit_handle", BOOL))


class Overlapped(ctypes.Structure):
    _fields_ = (("status", LPVOID), ("count", LPVOID), ("offset", ctypes.c_uint64), ("event", HANDLE))


# Our own instances, so that the declarations below cannot clash with another library's.
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
_last_status = ctypes.WinDLL("ntdll").RtlGetLastNtStatus
_last_status.restype = DWORD


def _raise_on_failure(result: int | None, *_: object) -> int:
    if result and result != _INVALID_HANDLE:
        return result
    code = ctypes.get_last_error()
    # A deleted file keeps its name until its last handle closes, and meanwhile denies all access.
    if code == _ERROR_ACCESS_DENIED and _last_status() == _STATUS_DELETE_PENDING:
        raise FileNotFoundError(errno.ENOENT, "the file is being deleted")
    if code in (_ERROR_SHARING_VIOLATION, _ERROR_LOCK_VIOLATION):
        raise BlockingIOError(errno.EAGAIN, "another program is using the file")
    raise ctypes.WinError(code)


def _raise_on_error_code(code: int, *_: object) -> int:
    if code:
        raise ctypes.WinError(code)
    return code


def _declare(
    function: Any, result: Any, *arguments: Any, check: Callable[..., int] | None = _raise_on_failure
) -> Callable[..., Any]:
    function.restype, function.argtypes = result, arguments
    if check is not None:
        function.errcheck = check
    declared: Callable[..., Any] = function
    return declared


CloseHandle = _declare(_kernel32.CloseHandle, BOOL, HANDLE)
CreateDirectory = _declare(_kernel32.CreateDirectoryW, BOOL, LPCWSTR, LPVOID)
CreateFile = _declare(_kernel32.CreateFileW, HANDLE, LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
DeleteFile = _declare(_kernel32.DeleteFileW, BOOL, LPCWSTR)
FlushFileBuffers = _declare(_kernel32.FlushFileBuffers, BOOL, HANDLE)
GetCurrentProcess = _declare(_kernel32.GetCurrentProcess, HANDLE, check=None)
GetSystemTimePreciseAsFileTime = _declare(_kernel32.GetSystemTimePreciseAsFileTime, None, LPVOID, check=None)
LocalFree = _declare(_kernel32.LocalFree, LPVOID, LPVOID, check=None)
LockFileEx = _declare(_kernel32.LockFileEx, BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID)
ReOpenFile = _declare(_kernel32.ReOpenFile, HANDLE, HANDLE, DWORD, DWORD, DWORD)
SetFileTime = _declare(_kernel32.SetFileTime, BOOL, HANDLE, LPVOID, LPVOID, LPVOID)

ConvertSidToString = _declare(_advapi32.ConvertSidToStringSidW, BOOL, LPVOID, LPVOID)
ConvertStringToSecurityDescriptor = _declare(
    _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW, BOOL, LPCWSTR, DWORD, LPVOID, LPVOID
)
GetAce = _declare(_advapi32.GetAce, BOOL, LPVOID, DWORD, LPVOID)
GetSecurityInfo = _declare(
    _advapi32.GetSecurityInfo, DWORD, HANDLE, DWORD, DWORD, *[LPVOID] * 5, check=_raise_on_error_code
)
GetTokenInformation = _declare(_advapi32.GetTokenInformation, BOOL, HANDLE, DWORD, LPVOID, DWORD, LPVOID)
OpenProcessToken = _declare(_advapi32.OpenProcessToken, BOOL, HANDLE, DWORD, LPVOID)
