"""Opens the store that `--store` names: a directory, an `s3://` URL, or `None` for the default."""

from dsh.spill import SpillStore
from dsh.spill_cli._errors import UsageError
from dsh.spill_local import LocalSpillStore


def open_store(location: str | None) -> SpillStore:
    """Return the store that `--store` names. It is also a `SpillReader` and a `SpillStreamWriter`."""
    if location is None or "://" not in location:
        return open_local_store(location)
    if not location.startswith("s3://"):
        raise UsageError("--store takes a directory or an s3:// URL")
    try:
        from dsh.spill_s3 import S3SpillStore
    except ModuleNotFoundError as error:
        raise UsageError("an s3:// store needs the s3 extra; install dsh-spill-cli[s3]") from error
    try:
        return S3SpillStore.from_url(location)
    except ValueError as error:
        raise UsageError(str(error)) from error


def open_local_store(location: str | None) -> LocalSpillStore:
    if location is not None and "://" in location:
        raise UsageError("this command works on local stores only; give --store a directory")
    try:
        return LocalSpillStore(location)
    except ValueError as error:
        raise UsageError(f"--store: {error}") from error


def portable(location: str, store: SpillStore) -> str:
    """Return a value for `--store` that names the same store from any folder."""
    return str(store.root) if isinstance(store, LocalSpillStore) else location
