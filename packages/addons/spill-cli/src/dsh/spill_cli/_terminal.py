"""What the command writes for a person."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from typing import Self


def printable(text: str) -> str:
    """Return `text` on one line, with whatever a terminal would act on spelled out."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def human_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.95:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def warn(message: str) -> None:
    # A closed or full stderr must not cost the user the output itself.
    with suppress(OSError):
        print(f"dsh-spill: {printable(message)}", file=sys.stderr, flush=True)


@cache
def show_library_warnings() -> None:
    """From now on, show each warning that our libraries log as one line."""
    import logging  # Slow to import, and not needed for output that fits.

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn(record.getMessage())

    logging.getLogger("dsh").addHandler(Handler())


class Progress:
    """Shows the bytes and time so far on stderr, if that is a terminal, and erases itself at the end."""

    _INTERVAL = 0.25
    # Spaces erase the last text, since not every Windows console knows escape codes.
    _WIDTH = 32

    def __init__(self) -> None:
        self._enabled = os.isatty(2)
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        if self._drawn > self._started:
            self._draw("")

    def show(self, size: int) -> None:
        if self._enabled and (now := time.monotonic()) - self._drawn >= self._INTERVAL:
            self._drawn = now
            self._draw(f"dsh-spill: {human_size(size)} in {now - self._started:.0f} s")

    def _draw(self, text: str) -> None:
        # The cursor goes back to the margin, so that a warning overwrites the line.
        with suppress(OSError):
            print(f"\r{text:<{self._WIDTH}}", end="\r", file=sys.stderr, flush=True)
