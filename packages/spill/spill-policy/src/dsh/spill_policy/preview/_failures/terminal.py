"""Reads a range of the content as a terminal would have shown it."""

import re
from dataclasses import dataclass

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures.patterns import RED, STAMP
from dsh.spill_policy.text import ESCAPE, char_start, visible

# Everything up to the last return to column one that has something written or erased after it.
_REDRAWN = re.compile(
    rb"(?s:.*)(?:(?:\r|\x1b\[[01]?G|\x1b\[\d{3,4}D)(?=(?:\x1b\[[0-?]{0,32}+[hlm]){0,8}(?:[^\r\x1b]|\x1b\[[02]?[JK]))"
    rb"|\x1b\[2K)"
)
_MOVES = re.compile(rb"\x1b\[\d{0,4}+[ABDFGK]")
_VERTICAL = re.compile(rb"\x1b\[(\d{0,4}+)([ABF])")


@dataclass(slots=True)
class Line:
    """A line, or one part of a long line."""

    number: int
    start: int
    end: int
    """The offset after its last stored byte, which may be its newline."""
    opens: bool
    closes: bool
    """Whether it holds the start, and the end, of its line."""
    stamp: bytes
    text: bytes
    """What shows after the timestamp, as valid UTF-8."""
    stored: int
    """How many stored bytes `stamp` and `text` stand for."""
    red: bool = False
    overwritten: bool = False
    """Whether the cursor later came back up to draw over it."""


def read_lines(content: Content, start: int, end: int, long: int) -> list[Line]:
    """Return the lines in a range. Short scraps of the lines that its edges cut are left out.

    A line that shows in more than `long` bytes is cut into parts, so that any one can be shown alone.
    """
    lead = min(start, 3)
    data = content.read(start - lead, end - start + lead + 3)
    first, last = char_start(data, lead), char_start(data, end - start + lead)
    opens = start == 0 or data[first - 1 : first] == b"\n"
    offset = start - lead + first
    rows = data[first:last].split(b"\n")
    lines: list[Line] = []
    for index, raw in enumerate(rows):
        if not index:
            number = content.line_at(offset)
        ended = index < len(rows) - 1
        stop = offset + len(raw) + ended
        closes = ended or stop == content.size
        if stop > offset and ((opens and closes) or len(raw) > long):
            lines += _show(raw, Line(number, offset, stop, opens, closes, b"", b"", 0), lines, long)
        offset, opens, number = stop, True, number + 1
    return lines


def _show(raw: bytes, line: Line, above: list[Line], long: int) -> list[Line]:
    """Fill in what `raw` shows, and mark the lines `above` that it draws over."""
    skipped = 0
    raw = raw.rstrip(b"\r")
    moves = b"\x1b" in raw and _MOVES.search(raw)
    if moves:
        up = sum(int(rows or 1) * (-1 if way == b"B" else 1) for rows, way in _VERTICAL.findall(raw))
        for earlier in above[max(len(above) - min(up, 200), 0) :]:
            earlier.overwritten = True
    if (moves or b"\r" in raw) and (redrawn := _REDRAWN.match(raw)):
        if not line.closes:
            return []
        skipped, line.opens = redrawn.end(), True
    line.text, line.stored = visible(raw[skipped:]), line.end - line.start - skipped
    line.red = b"\x1b" in raw and RED.search(raw, skipped) is not None
    parts = [line] if len(line.text) <= long else _split(raw, skipped, line, long // 2)
    if line.opens and (stamp := STAMP.match(parts[0].text)):
        parts[0].stamp, parts[0].text = stamp[0], parts[0].text[stamp.end() :]
    if line.closes:
        parts[-1].text = parts[-1].text.rstrip()
    return parts


def _split(raw: bytes, at: int, line: Line, size: int) -> list[Line]:
    parts: list[Line] = []
    while at < len(raw):
        cut = len(raw) if len(raw) - at < size * 3 // 2 else _cut(raw, at, size)
        text = visible(raw[at:cut])
        parts.append(Line(line.number, line.start + at, line.start + cut, False, False, b"", text, cut - at))
        at = cut
    parts[0].start, parts[0].opens = line.start, line.opens
    parts[-1].stored += line.end - parts[-1].end
    parts[-1].end, parts[-1].closes = line.end, line.closes
    return parts


def _cut(raw: bytes, at: int, size: int) -> int:
    """Return where the part that starts at `at` ends: between words if it can, and never in an escape."""
    cut = raw.rfind(b" ", at + size // 2, at + size) + 1 or char_start(raw, at + size)
    if (opening := raw.rfind(b"\x1b", at, cut)) >= 0 and (escape := ESCAPE.match(raw, opening)):
        return max(cut, escape.end())
    return cut
