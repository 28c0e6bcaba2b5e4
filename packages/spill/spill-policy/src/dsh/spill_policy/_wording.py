"""The words that the model reads around a preview."""

import re

from dsh.spill_policy.text import decode, encode

_LOOKALIKE = re.compile(r"(\[\s{0,8})dsh-spill(?=\s{0,8}[:\]])", re.IGNORECASE | re.ASCII)

NOT_SAVED = "The rest was not saved. If you need it, rerun the tool and ask for less."


def saved_at(locator: str, hint: str) -> str:
    # The locator ends its line, so that no punctuation is copied with it.
    return decode(encode(f"Full text: {locator}\n{hint}"))


def notice(size: int, lines: int, omitted: int | None, whereabouts: str) -> str:
    """Return the notice. `whereabouts` is `saved_at(...)` or `NOT_SAVED`."""
    left_out = "parts" if omitted is None else f"{omitted} bytes"
    extent = f"{size} bytes in {lines} line{'' if lines == 1 else 's'}"
    return f"[dsh-spill: preview of {extent}; {left_out} not shown.\n{whereabouts}]"


def replacement(preview: str, notice: str) -> str:
    """Set the notice apart from the preview, at a cost of at most two bytes."""
    if not preview:
        return notice
    return defuse(preview).removesuffix("\n") + "\n\n" + notice


def defuse(text: str) -> str:
    """Rename whatever in a tool's text opens like a notice. The size does not change."""
    return _LOOKALIKE.sub(r"\1lookalike", text)


def gap(first_line: int, last_line: int, offsets: tuple[int, int] | None = None) -> str:
    """Mark omitted lines. For a gap that cuts into a line, `offsets` are its start and its end."""
    lines = f"line {first_line}" if first_line == last_line else f"lines {first_line}-{last_line}"
    if offsets is None:
        return f"[... {lines} ...]"
    return f"[... bytes {offsets[0]}-{offsets[1] - 1}, in {lines} ...]"
