"""The words that the model reads around a preview."""

import re

from dsh.spill_policy.text import decode, encode

_LOOKALIKE = re.compile(r"(\[\s{0,8})dsh-spill(?=\s{0,8}[:\]])", re.IGNORECASE | re.ASCII)

NOT_SAVED = "The rest was not saved. If you need it, rerun the tool and ask for less."


def locator_lines(locator: str, hint: str) -> str:
    # The locator ends its line, so that no punctuation is copied with it.
    return decode(encode(f"Full text: {locator}\n{hint}"))


def notice(size: int, lines: int, omitted: int | None, ending: str) -> str:
    """Return the notice. `ending` is `locator_lines(...)` or `NOT_SAVED`."""
    left_out = "parts" if omitted is None else f"{omitted} bytes"
    extent = f"{size} bytes in {lines} line{'' if lines == 1 else 's'}"
    return f"[dsh-spill: preview of {extent}; {left_out} not shown.\n{ending}]"


def replacement(preview: str, notice: str) -> str:
    """Set the notice apart from the preview, at a cost of at most two bytes."""
    if not preview:
        return notice
    return defuse(preview).removesuffix("\n") + "\n\n" + notice


def defuse(text: str) -> str:
    """Rename anything in a tool's text that starts like our notice. The text does not grow."""
    return _LOOKALIKE.sub(r"\1lookalike", text)
