"""Opens the artifact that a locator names, if the file agrees with its record."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dsh.spill import SpillInfo, SpillNotFoundError
from dsh.spill_local._files import read_at
from dsh.spill_local._format import read_record, token_of
from dsh.spill_local._locator import parse_locator
from dsh.spill_local._os import Directory, touch


def describe(root: Path, locator: str) -> SpillInfo:
    with _open(root, locator) as (_, info):
        return info


def read_range(root: Path, locator: str, start: int, length: int) -> bytes:
    with _open(root, locator) as (fd, info):
        touch(fd)
        return read_at(fd, start, min(length, info.bytes - start))


@contextmanager
def _open(root_path: Path, locator: str) -> Iterator[tuple[int, SpillInfo]]:
    session_name, name = parse_locator(root_path, locator)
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
