"""What the command writes for a person."""

import logging
import sys
from contextlib import suppress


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


class WarningHandler(logging.Handler):
    """Shows the libraries' warnings as one line each."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())
