"""Opens an artifact from an untrusted locator.

A locator must be the root, a session directory's name and an artifact's name, and nothing else. The file
must then agree with its record.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh.spill import SpillInfo, SpillNotFoundError
from dsh.spill.provider import is_artifact_key
from dsh.spill_local._format import read_record, token_of
from dsh.spill_local._os import Directory, read_at, touch


def describe(root: Path, locator: str) -> SpillInfo:
    with _open(root, locator) as (_, info):
        return info


def read_range(root: Path, locator: str, start: int, length: int) -> bytes:
    with _open(root, locator) as (fd, info):
        touch(fd)
        return read_at(fd, start, min(length, info.bytes - start))


@contextmanager
def _open(root_path: Path, locator: str) -> Iterator[tuple[int, SpillInfo]]:
    session_name, name = _key(root_path, locator).split("/")
    try:
        with Directory.root(root_path) as root:
            if not root.has_child(session_name):
                raise SpillNotFoundError.gone()
            with root.child(session_name) as session, session.open(name) as fd:
                record = read_record(session, token_of(name))
                # The size differs if power failed before the content reached the disk.
                if record is None or record.name != name or record.info.bytes != os.fstat(fd).st_size:
                    raise SpillNotFoundError.gone()
                yield fd, record.info
    except (FileNotFoundError, NotADirectoryError):
        raise SpillNotFoundError.gone() from None


def _key(root: Path, locator: str) -> str:
    """Return the part of the locator below the root. The locator itself never reaches the filesystem."""
    key = locator.removeprefix(os.path.join(root, ""))
    if key == locator or ".." in key.split("/"):
        raise SpillNotFoundError.foreign()
    if not is_artifact_key(key):
        raise SpillNotFoundError.gone()
    return key
