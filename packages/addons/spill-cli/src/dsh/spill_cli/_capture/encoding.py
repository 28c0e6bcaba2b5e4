"""Converts input to UTF-8 on request, and says so when it is not what it was taken for."""

import codecs
from collections.abc import Iterable, Iterator

from dsh.spill_cli._terminal import warn


def checked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the chunks unchanged, with one warning if they are not UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    valid = True
    for chunk, final in _with_end(chunks):
        try:
            if valid:
                decoder.decode(chunk, final)
        except UnicodeDecodeError as error:
            valid = False
            warn(
                f"the output is not UTF-8 (byte 0x{error.object[error.start]:02x}: {error.reason}), so it is "
                "kept as it came; to convert it, pass --encoding with a name such as utf-16 or cp1252"
            )
        yield chunk


def converted(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Yield the chunks as UTF-8. From the first that does not decode, they pass as they came."""
    decoder = codecs.getincrementaldecoder(encoding)()
    valid = True
    for chunk, final in _with_end(chunks):
        if valid:
            held = decoder.getstate()[0]
            try:
                chunk = decoder.decode(chunk, final).encode()
            except UnicodeError as error:
                valid = False
                chunk = held + chunk
                warn(f"the output is not all {encoding}, so the rest is kept as it came: {error}")
        yield chunk


def _with_end(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    for chunk in chunks:
        yield chunk, False
    yield b"", True
