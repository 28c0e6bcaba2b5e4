"""The words that the model reads inside a preview."""

from collections.abc import Iterable

from dsh.spill_policy.text import clip_head, decode, encode

CUT = "…"
RULE = "--"
RETURNS = "Lines end with CR alone, so all of this is stored as line 1. Read it by byte offset."


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def shorten(text: str, limit: int) -> str:
    """Return `text`, or its start and a mark, in at most `limit` bytes."""
    data = encode(text[: limit + 1])
    return decode(data) if len(data) <= limit else decode(clip_head(data, limit - len(encode(CUT)))) + CUT


def gap(first_line: int, last_line: int, offsets: tuple[int, int] | None = None) -> str:
    """Mark omitted lines. For a gap that cuts into a line, `offsets` are its start and its end."""
    lines = f"line {first_line}" if first_line == last_line else f"lines {first_line}-{last_line}"
    if offsets is None:
        return f"[... {lines} ...]"
    return f"[... bytes {offsets[0]}-{offsets[1] - 1}, in {lines} ...]"


def brackets(lines: Iterable[str]) -> str:
    """Set our own lines apart from the tool's."""
    return "[" + "\n".join(filter(None, lines)) + "]\n"


def more(number: int, noun: str) -> str:
    return f"and {count(number, 'more ' + noun)}"


def matches_shown(shown: int, total: int, noun: str) -> str:
    return f"{shown} of at least {total} matching {noun}s shown"


def from_line(line: int) -> str:
    return f"[from line {line}]"


def part_of_line(line: int, offset: int) -> str:
    return f"{line} [from byte {offset}]:"


def outline(definitions: int, shift: int, is_whole: bool) -> str:
    """`shift` is what to add to a file's own line number to get that of the saved text."""
    extent = f"Outline of {count(definitions, 'definition')}" + (
        "" if is_whole else " at the start; more follow"
    )
    return f"{extent}, by line" + (f" of the file ({shift:+} in the saved text):" if shift else ":")


def repeats(number: int) -> str:
    return f" ({number} more like the line above)"
