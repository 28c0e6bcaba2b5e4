"""Holds output until it is known whether to spill it."""

import io
import tempfile
from typing import BinaryIO, Self

from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._terminal import warn

# Output that is within the usual caps never touches the disk.
_IN_MEMORY = 1024 * 1024


class Spool:
    """Output in memory, and then in a private file with no name. If the file fails, it goes to stdout."""

    def __init__(self) -> None:
        self._in_memory = True
        self.file: BinaryIO | None = io.BytesIO()
        """What is held, or `None` once it has been printed."""
        self.size = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self.file is not None:
            self.file.close()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        rest = memoryview(chunk)
        try:
            if self._in_memory and self.file is not None and self.size > _IN_MEMORY:
                self.file.seek(0)
                rest = memoryview(self.file.read() + chunk)
                self.file.truncate(0)
                # Unbuffered, so that a failed write tells exactly which bytes the file lacks.
                self.file, self._in_memory = tempfile.TemporaryFile(buffering=0), False  # noqa: SIM115
            while rest and self.file is not None:
                rest = rest[self.file.write(rest) :]
        except OSError as error:
            warn(f"cannot hold the output in a temporary file, so it is printed whole: {error.strerror}")
            self.print()
        print_bytes(rest)

    def print(self) -> None:
        """Print what is held, byte for byte. Anything written later is printed at once."""
        if self.file is not None:
            with self.file:
                self.file.seek(0)
                while chunk := self.file.read(_IN_MEMORY):
                    print_bytes(chunk)
            self.file = None
