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

DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)

_PATTERN_DEPTH = 32  # a value that is nested deeper is walked like a large one
_LOOKS_LIKE_PYTHON = re.compile(rb"""(?:[^"'TFN]++|"[^"]*+")*+(?:'|True|False|None)""")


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
            inner = rb"[%s](?:[^%s]++|%s|%s|%s)*+[%s]" % (openers, special, string, inner, blank, closers)
        member = rb"(?:[^%s,]++|%s|%s|%s)++(?:,|(?=[%s]))" % (special, string, inner, blank, closers)
        self.space = re.compile(rb"(?:%s)*+" % blank)
        self.key = re.compile(rb"(%s|[-\w.]++)(?:%s)*+:(?:%s)*+" % (string, blank, blank))
        self.container = re.compile(inner)
        self.member = re.compile(member)
        """One item of an array, or one key with its value, and the comma after it."""

    def parse(self, data: bytes) -> Any:
        """Raise `ValueError` or `RecursionError` unless `data` is one value."""
        return DECODER.decode(self.to_json(data.decode(errors="replace")))

    def parse_key(self, data: bytes) -> str:
        return str(next(iter(self.parse(b"{%s:0}" % data))))


def _body(quote: bytes) -> bytes:
    return rb"[^%s\\]*+(?:\\.[^%s\\]*+)*+" % (quote, quote)


# The patterns take milliseconds to compile, so each syntax is made when it is first needed.
@cache
def plain() -> Syntax:
    return Syntax({b'"': _body(b'"')}, str)


@cache
def escaped() -> Syntax:
    body = rb'(?:[^"\\]++|\\\\(?:\\.|[^"\\])|\\[^"\\])*+'
    return Syntax({b'\\"': body}, lambda text: DECODER.decode(f'"{text}"'), blank=rb"\s|\\[nrt]")


@cache
def python() -> Syntax:
    return Syntax({b"'": _body(b"'"), b'"': _body(b'"')}, _repr_to_json, brackets=(b"[{(", b"]})"))


def syntax_of(opening: bytes) -> Syntax:
    """Return the syntax of the value that starts with these bytes."""
    return python() if _LOOKS_LIKE_PYTHON.match(opening) else plain()


_WORDS = {"True": "true", "False": "false", "None": "null", "nan": "NaN", "inf": "Infinity"}
_STRING = r"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+["]"""
_ARGUMENTS = rf"\((?:[^()'\"]++|{_STRING}|\([^()]*+\))*+\)"
_TOKEN = re.compile(
    rf"""b?(?P<string>{_STRING})
    |(?P<key>-?[\w.]++)(?:=|:)
    |(?P<record>[\w.]++\((?=\w++=))
    |(?P<other>[\w.]++{_ARGUMENTS}|<[^<>]*+>)
    |(?P<word>[\w.]++)
    |,?[()]""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r'\\x[0-9a-f]{2}|\\U000[0-9a-f]{5}|\\.|"')


def _repr_to_json(text: str) -> str:
    """Tuples become arrays, `Name(key=value)` an object, and any other object the string of its repr."""
    if '"' not in text and "\\" not in text:
        # The usual case, with no step in Python for each token.
        parts = text.split("'")
        between = "'".join(parts[::2])
        for word, spelling in _WORDS.items():
            between = between.replace(word, spelling)
        if "(" not in between and "<" not in between and "b" not in between and _quoted_keys(between):
            parts[::2] = between.split("'")
            return '"'.join(parts)
    closers = []

    def translate(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "string":
                return f'"{_ESCAPE.sub(_json_escape, token["string"][1:-1])}"'
            case "key":
                return f'"{token["key"]}":'
            case "other":
                return json.dumps(token[0])
            case "word":
                return _WORDS.get(token[0], token[0])
        if token[0].endswith("("):
            closers.append("}" if token["record"] else "]")
            return "{" if token["record"] else token[0].replace("(", "[")
        return closers.pop() if closers else ")"

    return _TOKEN.sub(translate, text)


def _quoted_keys(between: str) -> bool:
    return between.count(":") == between.count("':")


def _json_escape(escape: re.Match[str]) -> str:
    if len(escape[0]) > 2:
        return json.dumps(chr(int(escape[0][2:], 16)))[1:-1]
    return {'"': '\\"', "\\'": "'"}.get(escape[0], escape[0])
