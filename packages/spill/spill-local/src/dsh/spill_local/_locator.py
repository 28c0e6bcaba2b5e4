"""Makes a locator, and checks an untrusted one.

A locator is an artifact's absolute path, with forward slashes on every system. It must be the root, a
session directory's name and an artifact's name, and nothing else.
"""

from pathlib import Path

from dsh.spill import SpillLocator, SpillNotFoundError
from dsh.spill.provider import is_artifact_key
from dsh.spill_local._os import path_below


def make_locator(root: Path, session: str, name: str) -> SpillLocator:
    return SpillLocator(f"{root.as_posix().rstrip('/')}/{session}/{name}")


def parse_locator(root: Path, locator: str) -> tuple[str, str]:
    """Return the names of the session directory and the artifact. Only these reach the filesystem."""
    key = path_below(root, locator)
    if key is None or ".." in key.split("/"):
        raise SpillNotFoundError.foreign()
    if not is_artifact_key(key):
        raise SpillNotFoundError.gone()
    session, name = key.split("/")
    return session, name
