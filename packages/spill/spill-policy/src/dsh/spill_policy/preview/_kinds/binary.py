"""Binary data, base64 and text full of NULs: one line that says what it is, and any readable ends.

It is judged from samples, and nearly all of them must agree, so a log that holds some binary stays a log.
"""

import base64
import re
from collections.abc import Callable, Sequence

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.crashes import failure_lines
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.text import decode, encode

_SAMPLES, _SAMPLE_BYTES = 16, 1024
_MOST_READABLE = 2
_END_BYTES = 300

# The control characters that no terminal output has.
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_OTHERS = bytes(set(range(256)) - set(_CONTROLS))
_BASE64 = re.compile(rb"(?:[\w+/-]*+={0,2}\r?\n)?(?:[\w+/-]{60,}+={0,2}\r?\n)*+[\w+/-]*+={0,2}\s*")
_BASE64_START = re.compile(rb"[\w+/-]{60}")
_MIXED_CASE = re.compile(rb"[a-z][A-Z]|AAAA")
_READABLE = re.compile(rb"[^\0-\x08\x0e-\x1a\x1c-\x1f]*")
_WORDS = re.compile(rb"[A-Za-z]{2}[:,]? [\w(]|</?[a-z]+>")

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
        if _holds_throughout(content, _is_base64):
            found = _BASE64_START.search(content.read(0, _SAMPLE_BYTES))
            format_ = _format(base64.urlsafe_b64decode(found[0])) if found else ""
            return _BinaryReading(content, f"Base64, {content.size} bytes{format_}. It is not shown.")
        return None


class _BinaryReading(Reading):
    def __init__(self, content: Content, description: str) -> None:
        super().__init__(content)
        failures = (quote for quote in failure_lines(content) if _is_readable(self._bytes(quote)))
        self._pieces = [Note(description, urgent=True), *failures]

    def around(self, offset: int) -> Sequence[Piece]:
        return [part for part in super().around(offset) if _is_readable(self._bytes(part))]

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """Keep what a tool wrote before and after the data, such as headers and an exit status."""
        size, reach = self.content.size, min(max_bytes // 2, _END_BYTES)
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


def _is_readable(line: bytes) -> bool:
    return bool(_READABLE.fullmatch(line) and _WORDS.search(line)) and "\ufffd" not in decode(line)


def _readable_size(lines: list[bytes]) -> int:
    """Return the size of the lines up to the first that is neither readable nor blank."""
    size = blank = 0
    for line in lines:
        if _is_readable(line):
            size, blank = size + blank + len(line), 0
        elif line.isspace():
            blank += len(line)
        else:
            break
    return size
