"""The options that several commands share."""

import re
from decimal import Decimal

import click

from dsh.spill_cli._defaults import CAP, CAP_VARIABLE, STORE_VARIABLE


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
    envvar=STORE_VARIABLE,
    show_envvar=True,
    help="Where artifacts are kept. The default is your cache directory, which keeps them for 30 days.",
)
cap_option = click.option(
    "--max-inline-bytes",
    type=Size(1024),
    default=str(CAP),
    show_default=True,
    envvar=CAP_VARIABLE,
    show_envvar=True,
    # Parsed first, so that the preview's size can be checked against it.
    is_eager=True,
    help="The cap on a result.",
)


def _within_cap(ctx: click.Context, param: click.Parameter, size: int | None) -> int | None:
    cap = ctx.params["max_inline_bytes"]
    if size is not None and size > cap:
        raise click.BadParameter(f"{size} is over the cap of {cap}; lower it, or raise --max-inline-bytes")
    return size


preview_option = click.option(
    "--preview-bytes",
    type=Size(1),
    callback=_within_cap,
    help="A smaller size for the preview and notice that replace a result over the cap.",
)
"""Goes with `cap_option`."""
