"""Binary data, base64 and text full of NULs: one line that says what it is, and any readable ends.

It is judged from samples, and nearly all of them must agree, so a log that holds some binary stays a log.
"""

import base64
import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.crashes import failure_lines
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.text import decode, encode

_SAMPLES, _SAMPLE_BYTES = 16, 1024
_MOST_READABLE = 2

# The control characters that no terminal output has.
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_OTHERS = bytes(set(range(256)) - set(_CONTROLS))
_BASE64 = re.compile(rb"(?:[\w+/-]*+={0,2}\r?\n)?(?>[\w+/-]{60,}+={0,2}\r?\n)*+[\w+/-]*+={0,2}\s*")
_BASE64_START = re.compile(rb"[\w+/-]{60}")
_MIXED_CASE = re.compile(rb"[a-z][A-Z]|AAAA")
_MARKUP = re.compile(rb"[{<]|\[[\"']")
# A control character, a byte that the host could not decode, or base64.
_UNREADABLE = re.compile(
    rb"[\0-\x08\x0e-\x1a\x1c-\x1f]|\xef\xbf\xbd|\\(?:x|udc)[89a-f]|[\w+/=-]{60}|\A[\w+/=]{12,}\s*\Z"
)

_FORMATS = {
    b"\x7fELF": "an ELF program",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"%PDF-": "a PDF document",
    b"PK\x03\x04": "a ZIP archive",
    b"\x1f\x8b": "gzip data",
    b"SQLite format": "an SQLite database",
    b"\0asm": "a WebAssembly module",
}


class BinaryKind:
    name = "binary"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if content.read(0, 5) == b"%PDF-" or _holds_throughout(content, _is_binary):
            return _BinaryReading(content, _describe_binary(content))
        if content.read(0, 2) in (b"b'", b'b"') and _holds_throughout(content, _is_escaped_binary):
            return _BinaryReading(
                content, f"Binary data as a Python repr, {content.size} bytes. It is not shown."
            )
        # In JSON or a page, base64 is only one value among others.
        if _holds_throughout(content, _is_base64) and not _MARKUP.search(content.read(0, _SAMPLE_BYTES)):
            found = _BASE64_START.search(content.read(0, _SAMPLE_BYTES))
            format_ = _format(base64.urlsafe_b64decode(found[0])) if found else ""
            return _BinaryReading(content, f"Base64, {content.size} bytes{format_}. It is not shown.")
        return None


class _BinaryReading(Reading):
    def __init__(self, content: Content, description: str) -> None:
        super().__init__(content)
        failures = (
            quote for quote in failure_lines(content, only_errors=True) if _is_readable(self._bytes(quote))
        )
        self._pieces = [Note(description, urgent=True), *failures]

    def around(self, offset: int) -> Sequence[Piece]:
        return [part for part in super().around(offset) if _is_readable(self._bytes(part))]

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """Keep what a tool wrote before and after the data, such as headers and an exit status."""
        size, reach = self.content.size, max_bytes // 2
        head = _readable_size(self.content.read(0, reach).splitlines(keepends=True))
        tail = _readable_size(self.content.read(max(size - reach, 0), reach).splitlines(keepends=True)[::-1])
        return [quote for quote in (Quote(0, head), Quote(size - tail, size)) if quote.start < quote.end]

    def _bytes(self, piece: Piece) -> bytes:
        return self.content.read(piece.start, piece.end - piece.start)


def _holds_throughout(content: Content, test: Callable[[bytes], bool]) -> bool:
    misses = 0
    for number in range(_SAMPLES):
        start = max(content.size - _SAMPLE_BYTES, 0) * number // (_SAMPLES - 1)
        misses += not test(content.read(start, _SAMPLE_BYTES))
        if misses > _MOST_READABLE:
            return False
    return True


def _is_binary(sample: bytes) -> bool:
    """Text may have one or two control characters as separators, as the output of `find -print0` does."""
    controls = sample.translate(None, _OTHERS)
    return len(set(controls)) > 4 or controls.count(0) * 12 > len(sample)


def _is_escaped_binary(sample: bytes) -> bool:
    return len(set(re.findall(rb"\\x[01][0-9a-f]", sample))) > 4


def _is_base64(sample: bytes) -> bool:
    """Long paths and hashes use the same characters, but do not keep changing case."""
    return (
        b" " not in sample
        and bool(_BASE64.fullmatch(sample))
        and len(_MIXED_CASE.findall(sample)) * 16 > len(sample)
    )


def _describe_binary(content: Content) -> str:
    start = content.read(0, _SAMPLE_BYTES)
    if format_ := _format(start):
        return f"Binary data, {content.size} bytes{format_}. It is not shown."
    # UTF-16 puts a NUL beside each ASCII character.
    alternating = len(re.findall(rb"[\t-~]\0(?=[\t-~]\0)", start))
    if alternating * 4 > len(start) or _starts_with(start, b"\xff\xfe") or _starts_with(start, b"\xfe\xff"):
        return (
            f"Text full of NULs, {content.size} bytes: likely UTF-16 that was read as UTF-8. It is not shown."
        )
    return f"Binary data, {content.size} bytes. It is not shown."


def _format(start: bytes) -> str:
    names = (name for magic, name in _FORMATS.items() if _starts_with(start, magic))
    return next((f", starting like {name}" for name in names), "")


def _starts_with(data: bytes, magic: bytes) -> bool:
    """The host may have decoded the bytes before they reached us, in any of these ways."""
    decoded = (encode(magic.decode(errors=way)) for way in ("surrogateescape", "backslashreplace"))
    replaced = encode(magic.decode(errors="replace"))
    return data.startswith((magic, *decoded)) or (magic[-1] < 0x80 and data.startswith(replaced))


def _is_readable(data: bytes) -> bool:
    return not _UNREADABLE.search(encode(decode(data)))


def _readable_size(lines: list[bytes]) -> int:
    """Return the size of the lines up to the first that is not readable, if they hold any words."""
    readable = list(takewhile(_is_readable, lines))
    data = b"".join(readable)
    return len(data) if b" " in data else 0
