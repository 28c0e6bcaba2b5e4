"""The options that several commands share, and the store that they name."""

import re
from decimal import Decimal

import click

from dsh.spill import SpillStore
from dsh.spill_local import LocalSpillStore


class Size(click.ParamType[int]):
    """A number of bytes, such as `4096`, `16KiB` or `5GB`."""

    name = "size"

    def __init__(self, least: int = 0) -> None:
        self._least = least

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(value).strip().lower())
        if match is None:
            self.fail(f"{value!r} is not a size; write it like 4096, 16KiB or 5GB", param, ctx)
        number, prefix, binary = match.groups()
        size = int(Decimal(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
        if size < self._least:
            self.fail(f"{value} is too small; the least is {self._least} bytes", param, ctx)
        return size


store_option = click.option(
    "--store",
    "location",
    metavar="DIR|s3://BUCKET/PREFIX",
    envvar="DSH_SPILL_STORE",
    show_envvar=True,
    help="Where artifacts are kept. The default is your cache directory, which keeps them for 30 days.",
)
cap_option = click.option(
    "--max-inline-bytes", type=Size(1024), default="16384", show_default=True, help="The cap on a result."
)


def open_store(location: str | None) -> SpillStore:
    """Return the store that `--store` names. It is also a `SpillReader` and a `SpillStreamWriter`."""
    if location is None or "://" not in location:
        return open_local_store(location)
    if not location.startswith("s3://"):
        raise click.UsageError("--store takes a directory or an s3:// URL")
    try:
        from dsh.spill_s3 import S3SpillStore
    except ModuleNotFoundError as error:
        raise click.UsageError("an s3:// store needs the s3 extra; install dsh-spill-cli[s3]") from error
    try:
        return S3SpillStore.from_url(location)
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def open_local_store(location: str | None) -> LocalSpillStore:
    if location is not None and "://" in location:
        raise click.UsageError("this command works on local stores only; give --store a directory")
    try:
        return LocalSpillStore(location)
    except ValueError as error:
        raise click.UsageError(f"--store: {error}") from error


def portable(location: str, store: SpillStore) -> str:
    """Return a value for `--store` that names the same store from any folder."""
    return str(store.root) if isinstance(store, LocalSpillStore) else location
