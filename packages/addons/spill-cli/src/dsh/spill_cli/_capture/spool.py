"""Holds output until it is known whether to spill it, and prints its start at once for `--stream`."""

import codecs
import io
from typing import BinaryIO, cast

from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._terminal import warn

# Output that is within the usual caps never touches the disk.
_IN_MEMORY = 1024 * 1024


class Spool:
    """Output in memory, and then in a private file with no name. If the file fails, it goes to stdout."""

    def __init__(self, *, stream_bytes: int) -> None:
        self._in_memory = True
        self._stream_room = stream_bytes
        self._split_character = b""
        self._streamed = bytearray()
        self.file: BinaryIO | None = io.BytesIO()
        """All of the output so far, or `None` once it has been printed."""
        self.size = 0

    @property
    def streamed(self) -> bytes:
        """The start of the output, which has been printed already."""
        return bytes(self._streamed)

    @property
    def is_holding(self) -> bool:
        """Whether more output would wait, and not be printed at once."""
        return self.file is not None and not self._stream_room

    def close(self) -> None:
        if self.file is not None:
            self.file.close()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        rest = memoryview(chunk)
        try:
            if self._in_memory and self.file is not None and self.size > _IN_MEMORY:
                import tempfile  # Slow to import, and not needed for output that fits.

                # Unbuffered, so that a failed write tells exactly which bytes the file lacks.
                on_disk = cast(BinaryIO, tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                self.file.seek(0)
                rest = memoryview(self.file.read() + chunk)
                self.file, self._in_memory = on_disk, False
            while rest and self.file is not None:
                rest = rest[self.file.write(rest) :]
        except OSError as error:
            warn(f"cannot hold the output in a temporary file, so it is printed whole: {error.strerror}")
            start = self.size - len(rest)
            self.print()
            rest = rest[max(len(self._streamed) - start, 0) :]
        print_bytes(rest)
        if self._stream_room and self.file is not None:
            self._stream(chunk)

    def print(self) -> None:
        """Print what has not been streamed, byte for byte. Anything written later is printed at once."""
        if self.file is not None:
            with self.file:
                self.file.seek(len(self._streamed))
                while chunk := self.file.read(_IN_MEMORY):
                    print_bytes(chunk)
            self.file = None

    def _stream(self, chunk: bytes) -> None:
        """Print as much as there is room for. Stop at the end of a line if possible, never in a character."""
        data = self._split_character + chunk
        is_last = len(data) >= self._stream_room
        if is_last:
            data = data[: self._stream_room]
            if b"\n" in data or self._streamed.endswith(b"\n"):
                data = data[: data.rfind(b"\n") + 1]
        _, whole = codecs.utf_8_decode(data, "ignore", False)
        data, self._split_character = data[:whole], data[whole:]
        self._stream_room = 0 if is_last else self._stream_room - len(data)
        self._streamed += data
        print_bytes(data)
