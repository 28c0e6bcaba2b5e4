"""Undoes the escapes in JSON strings, so that `Köln` is found where `K\\u00f6ln` is stored.

Only what follows a quote on its line is unescaped, which spares most Windows paths. An escaped newline
becomes `INNER_NEWLINE`: to a pattern it is white space, but it ends no line.
"""

import json
import re
from functools import lru_cache

from dsh.spill_agents._readback.grep.visible import Rewritten, Runs

INNER_NEWLINE = b"\f"
# Visible text never holds this byte, so it can stand for a backslash that starts no escape.
_PLAIN_BACKSLASH = b"\x01"

_SHORT = {b'\\"': b'"', b"\\'": b"'", b"\\/": b"/", b"\\n": INNER_NEWLINE, b"\\r": b"\r", b"\\t": b"\t"}
# A surrogate pair, or one code point. Half a pair and a control character stay escaped.
_UNICODE = re.compile(rb"\\u(?i:d[89ab][0-9a-f]{2}(?-i:\\u)d[c-f][0-9a-f]{2}|(?!d[89a-f]|00[01])[0-9a-f]{4})")
_ANY = re.compile(rb"\\[\\\"'/nrt]|" + _UNICODE.pattern)
_BEFORE_A_QUOTE = re.compile(rb"\n[^\n\"'\\]*+\\[^\n\"']*+")
_LONGEST = len(r"\ud83d\ude00")


class Unescaped(Rewritten):
    def _cut(self, offset: int) -> int:
        # Which backslash starts an escape shows only from the start of their run.
        source, start = self._source, self._cuts[-1]
        at = start + len(source[start : max(offset - _LONGEST, start)].rstrip(b"\\"))
        for escape in _ANY.finditer(source, at, offset + _LONGEST):
            if escape.start() < offset < escape.end():
                return escape.end()
        return offset

    def _rewrite(self, piece: bytes) -> bytes:
        piece = piece.replace(b"\\\\", _PLAIN_BACKSLASH)
        for escape, character in _SHORT.items():
            piece = piece.replace(escape, character)
        return _UNICODE.sub(lambda escape: _character(escape[0]), piece).replace(_PLAIN_BACKSLASH, b"\\")

    def _runs(self, piece: bytes) -> Runs:
        starts, text_starts = [0], [0]
        for escape in _ANY.finditer(piece):
            size = len(_character(escape[0])) if len(escape[0]) > 2 else 1
            text_starts.append(text_starts[-1] + escape.start() - starts[-1] + size)
            starts.append(escape.end())
        return starts, text_starts


def unescape(text: bytes, *, opens_line: bool) -> Unescaped | None:
    """Return visible text without its escapes, or `None` if it has none."""
    if b"\\" not in text:
        return None
    lead = b"\n" if opens_line else b""
    text = _BEFORE_A_QUOTE.sub(lambda start: start[0].replace(b"\\", _PLAIN_BACKSLASH), lead + text)[
        len(lead) :
    ]
    return Unescaped(text) if _ANY.search(text) else None


@lru_cache(maxsize=4096)
def _character(escape: bytes) -> bytes:
    character: str = json.loads(b'"%s"' % escape)
    return character.encode()
