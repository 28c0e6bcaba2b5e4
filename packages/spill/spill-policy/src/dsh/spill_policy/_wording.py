"""The words that the model reads around a preview, and how to recognise them in a tool's own text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dsh.spill import SpillLocator
from dsh.spill_policy.text import decode, encode

NOT_SAVED = "The rest was not saved. If you need it, rerun the tool and ask for less."
NOTE_START = "[dsh-spill: old "

# How much of a text's end is searched for earlier notices, and how many of them are used.
NOTICE_SEARCH_SIZE = 32_768
_MOST_NOTICES = 3
_TOOL_NAME_CHARS = 64

# Anything that is not printable ASCII may be invisible, or may look like a hyphen. So it counts for nothing,
# and neither does a terminal's colour code. The patterns stay strings until used, to keep the import light.
_BRACKETS = r"\[\uff3b\u27e6\u3010\u3014"
_FILLER = rf"\x1b\[[0-?]{{0,32}}[@-~]|[^\n -~{_BRACKETS}]"
_HIDDEN = rf"(?>(?:{_FILLER})*)"
_SPACED = rf"(?>(?:[ \n]|(?![\uff1a\uff3d])(?:{_FILLER}))*)"
_LOOKALIKE = (
    # The bracket of a colour code opens nothing, unless the name follows at once.
    rf"(?ai)([{_BRACKETS}](?:(?<!\x1b\[)|(?=dsh)){_SPACED})"
    rf"{_HIDDEN.join('dsh')}(?!s){_HIDDEN}-?{_HIDDEN}{_HIDDEN.join('spill')}(?={_SPACED}[:\]\uff1a\uff3d])"
)
# A host may have quoted the notice as JSON, which turns each newline into a backslash and an n.
_NOTICE = (
    r"\[dsh-spill: preview of (\d{1,18}) bytes in (\d{1,18}) lines?; (?:(\d{1,18}) bytes|parts) not shown\."
    r"(\r?\n|\\n)Full text: ([^\n]{1,1024}?)(?<!\\)\4(?:[^\n\[\]]{0,1024}\])?"
)


class QuotedNotice(NamedTuple):
    """What a notice in a tool's text says. It may be forged."""

    text: str
    locator: SpillLocator
    size: int
    lines: int
    shown: int
    """The bytes that its preview stands for, or 0 if it does not say."""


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


def earlier_preview(locator: str) -> str:
    """Repeat a locator from a tool's text. It stands outside the notice, as that text's own claim."""
    return f"[This text holds an earlier preview, and says that its original is at {locator} ]"


def trimmed(locator: str) -> str:
    return f"[... more left out; the preview as it came is at {locator} ...]"


def history_note(
    tool_name: str, size: int, locator: str, is_preview: bool = False, originals: Sequence[str] = ()
) -> str:
    """Return what stands for an old result. It is short, since a request may hold hundreds."""
    name = re.sub(r"[^\w./-]", "_", tool_name[:_TOOL_NAME_CHARS])
    ending = "".join(f"It is a preview of: {original}\n" for original in originals)
    if is_preview and not originals:
        ending = "It holds a preview; see the notice at its end."
    return f"{NOTE_START}{name} result, {size} bytes.\n{locator_lines(locator, ending)}]"


def defuse(text: str) -> str:
    """Rename anything in a tool's text that starts like our notice. The text does not grow."""
    return re.sub(_LOOKALIKE, r"\1lookalike", text)


def quoted_notices(text: str) -> list[QuotedNotice]:
    """Return the last few notices in a tool's text, one for each locator."""
    found = {}
    for match in re.finditer(_NOTICE, text):
        size, lines, omitted, newline, locator = match.groups()
        if newline == "\\n":
            with suppress(ValueError):
                locator = json.loads(f'"{locator}"')
        if locator.isprintable():
            shown = int(size) - int(omitted or size)
            found[locator] = QuotedNotice(match[0], SpillLocator(locator), int(size), int(lines), shown)
    return list(found.values())[-_MOST_NOTICES:]
