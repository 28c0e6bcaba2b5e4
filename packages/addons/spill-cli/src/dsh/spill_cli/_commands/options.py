"""The options that several commands share."""

import re
from decimal import Decimal

import click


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
