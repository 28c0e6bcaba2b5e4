"""Reads `--url` and `--header`. Both may hold secrets, so no message quotes a value."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from dsh.spill_cli._errors import UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}", re.ASCII)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)
    headers: list[tuple[str, str]] = field(repr=False)
    origin: str
    """The scheme, host and port: all of the URL that is safe to show."""


def parse_address(url: str, headers: Sequence[str]) -> Address:
    url = _expand(url, "--url")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
            return Address(url, [_parse_header(header) for header in headers], origin)
    raise UsageError("--url takes an http:// or https:// URL, such as https://example.com/mcp")


def _parse_header(header: str) -> tuple[str, str]:
    name, colon, value = (part.strip() for part in header.partition(":"))
    if not colon or not _HEADER_NAME.fullmatch(name):
        raise UsageError("--header takes 'NAME: VALUE', as in 'Authorization: Bearer ${TOKEN}'")
    value = _expand(value, f"--header {name}")
    if not (value and value.isascii() and value.isprintable()):
        raise UsageError(f"--header {name} needs a value that is one line of printable ASCII")
    return name, value


def _expand(text: str, option: str) -> str:
    """Replace each `${NAME}` with that environment variable."""

    def value_of(match: re.Match[str]) -> str:
        # A token that was read from a file often ends in a newline.
        if value := os.environ.get(match[1], "").strip():
            return value
        raise UsageError(f"{option} uses the environment variable {match[1]}, which is not set or is empty")

    return _VARIABLE.sub(value_of, text).strip()
