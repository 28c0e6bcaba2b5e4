"""The ways that JSON values are written: as JSON, as JSON inside a JSON string, and as a Python repr.

A `Syntax` has patterns that find where values end in the stored bytes, so offsets stay true. It turns a
range into plain JSON, which the standard library then parses. Numbers are held as the bytes that spelled
them, so none is rounded.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from dsh.spill_policy.preview._kinds.json.reprs import repr_to_json

DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)

_PATTERN_DEPTH = 32  # a value that is nested deeper is walked like a large one
_LOOKS_LIKE_PYTHON = re.compile(
    rb"""(?>[^"'TFN]++|"[^"]*+"|(?!True|False|None)[TFN])*+(?:'|True|False|None)"""
)


class Syntax:
    def __init__(
        self,
        strings: dict[bytes, bytes],
        to_json: Callable[[str], str],
        *,
        brackets: tuple[bytes, bytes] = (b"[{", b"]}"),
        blank: bytes = rb"\s",
    ) -> None:
        """`strings` gives the pattern of a string's body, for each quote."""
        self.to_json = to_json
        self.openers, self.closers = brackets
        self.string_bodies = {quote: re.compile(body) for quote, body in strings.items()}
        string = b"|".join(re.escape(quote) + body + re.escape(quote) for quote, body in strings.items())
        openers, closers = map(re.escape, brackets)
        special = openers + closers + re.escape(b"".join(strings))
        inner = b"(?!)"
        for _ in range(_PATTERN_DEPTH):
            inner = rb"[%s](?>[^%s]++|%s|%s|%s)*+[%s]" % (openers, special, string, inner, blank, closers)
        member = rb"(?>[^%s,]++|%s|%s|%s)++(?:,|(?=[%s]))" % (special, string, inner, blank, closers)
        self.space = re.compile(rb"(?>%s)*+" % blank)
        self.key = re.compile(rb"(%s|[-\w.]++)(?>%s)*+:(?>%s)*+" % (string, blank, blank))
        self.container = re.compile(inner)
        self.member = re.compile(member)
        """One item of an array, or one key with its value, and the comma after it."""

    def parse(self, data: bytes) -> Any:
        """Raise `ValueError` or `RecursionError` unless `data` is one value."""
        return DECODER.decode(self.to_json(data.decode(errors="replace")))

    def parse_key(self, data: bytes) -> str:
        if data[0] in b"'\"" and b"\\" not in data:
            return data[1:-1].decode(errors="replace")
        return str(next(iter(self.parse(b"{%s:0}" % data))))


def _body(quote: bytes) -> bytes:
    return rb"[^%s\\\0-\x1f]*+(?>\\.[^%s\\\0-\x1f]*+)*+" % (quote, quote)


# The patterns take milliseconds to compile, so each syntax is made when it is first needed.
@cache
def plain() -> Syntax:
    return Syntax({b'"': _body(b'"')}, str)


@cache
def escaped() -> Syntax:
    body = rb'(?>[^"\\]++|\\\\(?:\\.|[^"\\])|\\[^"\\])*+'
    return Syntax({b'\\"': body}, lambda text: DECODER.decode(f'"{text}"'), blank=rb"\s|\\[nrt]")


@cache
def python() -> Syntax:
    return Syntax({b"'": _body(b"'"), b'"': _body(b'"')}, repr_to_json, brackets=(b"[{(", b"]})"))


def syntax_of(opening: bytes) -> Syntax:
    """Return the syntax of the value that starts with these bytes."""
    return python() if _LOOKS_LIKE_PYTHON.match(opening) else plain()
