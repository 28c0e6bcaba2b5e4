"""Opens the store at a location: a directory, an `s3://` URL, or `None` for the default.

A store is imported only when it is opened, since output that fits needs none.
"""

import os
from typing import TYPE_CHECKING

from dsh.spill_cli._defaults import STORE_VARIABLE
from dsh.spill_cli._errors import UsageError
from dsh.spill_cli._terminal import show_library_warnings

if TYPE_CHECKING:
    from dsh.spill import SpillStore
    from dsh.spill_local import LocalSpillStore


def default_location() -> str | None:
    """Return the location to use when `--store` is not given."""
    return os.environ.get(STORE_VARIABLE) or None


def check_location(location: str | None) -> None:
    """Raise what `open_store` would. For a directory, this imports nothing."""
    if location == "" or _is_url(location):
        open_store(location)


def open_store(location: str | None) -> "SpillStore":
    """Return the store at `location`. It is also a `SpillReader` and a `SpillStreamWriter`."""
    show_library_warnings()
    if location is None:
        from dsh.spill_cli._store.default import DefaultStore

        return DefaultStore()
    return _open_s3(location) if _is_url(location) else _open_directory(location)


def open_local_stores(location: str | None) -> "list[LocalSpillStore]":
    """Return a store for each folder that holds the artifacts of `location`. The default may have two."""
    show_library_warnings()
    if location is None:
        from dsh.spill_cli._store.default import DefaultStore

        return DefaultStore().folders()
    if _is_url(location):
        raise UsageError("this command works on local stores only; give --store a directory")
    return [_open_directory(location)]


def portable(location: str, store: "SpillStore") -> str:
    """Return a value for `--store` that names the same store from any folder."""
    from dsh.spill_local import LocalSpillStore

    return store.root.as_posix() if isinstance(store, LocalSpillStore) else location


def _is_url(location: str | None) -> bool:
    return location is not None and "://" in location


def _open_directory(path: str) -> "LocalSpillStore":
    from dsh.spill_local import LocalSpillStore

    try:
        return LocalSpillStore(path)
    except ValueError as error:
        raise UsageError(f"--store: {error}") from error


def _open_s3(url: str) -> "SpillStore":
    if not url.startswith("s3://"):
        raise UsageError("--store takes a directory or an s3:// URL")
    try:
        from dsh.spill_s3 import S3SpillStore
    except ModuleNotFoundError as error:
        raise UsageError("an s3:// store needs the s3 extra; install dsh-spill-cli[s3]") from error
    try:
        return S3SpillStore.from_url(url)
    except ValueError as error:
        raise UsageError(str(error)) from error
