"""Reads and writes that finish the job. One system call may move fewer bytes than it was asked to."""

import os


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(fd, view) :]


def read_at(fd: int, start: int, length: int) -> bytes:
    """Read a range, or as much of it as the file has."""
    parts = []
    if length > 0:
        os.lseek(fd, start, os.SEEK_SET)
    while length > 0 and (part := os.read(fd, length)):
        parts.append(part)
        length -= len(part)
    return b"".join(parts)
