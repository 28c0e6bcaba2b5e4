"""Access lists: makes one that admits only this user, and checks that others cannot change a directory.

Windows names a user or group by a SID, such as `S-1-5-18`. A directory has an owner, and a list of entries
that each grant or deny some rights to one SID.
"""

import ctypes
import functools
import struct
import sys
from collections.abc import Iterator
from ctypes import byref
from ctypes.wintypes import DWORD, HANDLE, LPVOID, LPWSTR

from dsh.spill_local._os.windows import api

assert sys.platform == "win32"

NOT_OURS = "belongs to another user; take ownership of it or choose another root"

# Like root on POSIX, the system and the administrators can reach anything whatever a list says.
_SYSTEM, _ADMINISTRATORS = "S-1-5-18", "S-1-5-32-544"
# Both stand for the directory's owner.
_CREATOR_OWNER, _OWNER_RIGHTS = "S-1-3-0", "S-1-3-4"
_RIGHTS_TO_CHANGE = (
    0x2  # add a file
    | 0x4  # add a directory
    | 0x40  # delete a child
    | 0x100  # write attributes, which can turn an empty directory into a junction
    | 0x1_0000  # delete
    | 0x4_0000  # change the access list
    | 0x8_0000  # change the owner
    | 0x1000_0000  # all
    | 0x4000_0000  # write
)
_GRANT, _CONDITIONAL_GRANT = 0, 9
_INHERIT_ONLY = 0x8
_TOKEN_QUERY, _TOKEN_USER = 0x8, 1
_FILE_OBJECT, _OWNER_AND_ACCESS_LIST = 1, 0x5


@functools.cache
def current_user() -> str:
    """Return the SID of the user who runs this process."""
    token, buffer = HANDLE(), ctypes.create_string_buffer(256)
    api.OpenProcessToken(api.GetCurrentProcess(), _TOKEN_QUERY, byref(token))
    try:
        api.GetTokenInformation(token, _TOKEN_USER, buffer, len(buffer), byref(DWORD()))
    finally:
        api.CloseHandle(token)
    return _sid_text(LPVOID.from_buffer(buffer).value)


@functools.cache
def owner_only(*, directory: bool) -> object:
    """Return the argument that gives a new file or directory to this user alone, inheriting nothing."""
    user, descriptor = current_user(), LPVOID()
    passed_to_children = "OICI" if directory else ""
    text = f"O:{user}D:P(A;{passed_to_children};FA;;;{user})"
    api.ConvertStringToSecurityDescriptor(text, 1, byref(descriptor), None)
    return ctypes.pointer(api.SecurityAttributes(ctypes.sizeof(api.SecurityAttributes), descriptor, False))


def find_problem(handle: int, path: str) -> str | None:
    """Say why an open directory is not safe to use, and how to fix that. Return `None` if it is safe."""
    user = current_user()
    trusted = {user, _SYSTEM, _ADMINISTRATORS}
    owner, entries, descriptor = LPVOID(), LPVOID(), LPVOID()
    wanted = (byref(owner), None, byref(entries), None, byref(descriptor))
    api.GetSecurityInfo(handle, _FILE_OBJECT, _OWNER_AND_ACCESS_LIST, *wanted)
    try:
        if not owner.value or _sid_text(owner.value) not in trusted:
            return NOT_OURS
        # With no list at all, everyone has every right.
        if not entries.value or set(_writers(entries.value)) - trusted - {_CREATOR_OWNER, _OWNER_RIGHTS}:
            return (
                f'is writable by other users; run icacls "{path}" /reset, and then icacls "{path}" '
                f'/inheritance:r /grant "*{user}:(OI)(CI)F", or choose another root'
            )
        return None
    finally:
        api.LocalFree(descriptor)


def _writers(entries: int) -> Iterator[str]:
    """Yield each SID that an access list allows to change the directory."""
    (count,) = struct.unpack("<4xH", ctypes.string_at(entries, 6))
    for index in range(count):
        entry = LPVOID()
        api.GetAce(entries, index, byref(entry))
        assert entry.value is not None
        kind, flags, rights = struct.unpack("<BB2xI", ctypes.string_at(entry.value, 8))
        if kind in (_GRANT, _CONDITIONAL_GRANT) and not flags & _INHERIT_ONLY and rights & _RIGHTS_TO_CHANGE:
            yield _sid_text(entry.value + 8)


def _sid_text(sid: int | None) -> str:
    text = LPWSTR()
    api.ConvertSidToString(sid, byref(text))
    try:
        return str(text.value)
    finally:
        api.LocalFree(text)
