"""Reads a range of the content as a terminal would have shown it."""

import re
from dataclasses import dataclass
from itertools import takewhile

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures.patterns import RED, SPELLED_COLOUR, STAMP
from dsh.spill_policy.text import ESCAPE, char_start, visible

# Everything up to the last return to column one that has something written or erased after it.
_REDRAWN = re.compile(
    rb"(?s:.*)(?:(?:\r|\x1b\[[01]?G|\x1b\[\d{3,4}D)(?=(?:\x1b\[[0-?]{0,32}+[hlm]){0,8}(?:[^\r\x1b]|\x1b\[[02]?[JK]))"
    rb"|\x1b\[2K)"
)
_USUAL_FRAME, _TALLEST_FRAME = 10, 200  # how many lines a progress display redraws
_USUAL_ESCAPE = 32  # the most bytes in a colour code
_PLAIN = bytes(range(32, 127)) + b"\t\n"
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
    hidden: bool = False
    """Whether it is never shown: the cursor came back up to draw over it, or it is a runner's bookkeeping."""


def read_lines(content: Content, start: int, end: int, long: int) -> list[Line]:
    """Return the lines in a range. Short scraps of the lines that its edges cut are left out.

    A line that shows in more than `long` bytes is cut into parts, so that any one can be shown alone.
    """
    lead = min(start, _USUAL_ESCAPE)
    data = content.read(start - lead, end - start + lead + 3)
    first, last = char_start(data, lead), char_start(data, end - start + lead)
    first = _before_cut_escape(data, first)
    last = _before_cut_escape(data, last) if end < content.size else last
    opens = start == 0 or data[first - 1 : first] == b"\n"
    offset = start - lead + first
    rows = data[first:last].split(b"\n")
    is_plain = not data.translate(None, _PLAIN) and b"^[" not in data
    lines: list[Line] = []
    number = content.line_at(offset)
    for index, raw in enumerate(rows):
        ended = index < len(rows) - 1
        stop = offset + len(raw) + ended
        closes = ended or stop == content.size
        if is_plain and opens and ended and len(raw) <= long:
            stamp = found[0] if (found := STAMP.match(raw)) else b""
            lines.append(
                Line(number, offset, stop, True, True, stamp, raw[len(stamp) :].rstrip(), stop - offset)
            )
        elif stop > offset and ((opens and closes) or len(raw) > long):
            lines += _show(raw, Line(number, offset, stop, opens, closes, b"", b"", 0), lines, long)
        offset, opens, number = stop, True, number + 1
    if end < content.size:
        _hide_last_frame(lines)
    return lines


def final_states(data: bytes) -> bytes:
    """Return what a terminal would show of each line in `data`."""
    rows = (raw.rstrip(b"\r") for raw in data.split(b"\n"))
    return b"\n".join(_plain(raw[_redrawn_bytes(raw) :]) for raw in rows)


def _before_cut_escape(data: bytes, at: int) -> int:
    """Return `at`, moved back if it falls inside an escape sequence."""
    opening = data.rfind(b"\x1b", max(at - _USUAL_ESCAPE, 0), at)
    return at if opening < 0 or ESCAPE.match(data, opening, at) or b"\n" in data[opening:at] else opening


def _hide_last_frame(lines: list[Line]) -> None:
    """If a range ends with a few lines after as many that were drawn over, those will be drawn over too."""
    count = sum(1 for _ in takewhile(lambda line: not line.hidden, reversed(lines)))
    if 0 < count <= _USUAL_FRAME and [line.hidden for line in lines[-2 * count : -count]] == [True] * count:
        for line in lines[-count:]:
            line.hidden = True


def _plain(raw: bytes) -> bytes:
    return visible(SPELLED_COLOUR.sub(b"", raw) if b"^[" in raw else raw)


def _redrawn_bytes(raw: bytes) -> int:
    """Return how many bytes at the start of a line are drawn over by its later bytes."""
    redraws = b"\r" in raw or (b"\x1b" in raw and _MOVES.search(raw))
    return redrawn.end() if redraws and (redrawn := _REDRAWN.match(raw)) else 0


def _show(raw: bytes, line: Line, above: list[Line], long: int) -> list[Line]:
    """Fill in what `raw` shows, and mark the lines `above` that it draws over."""
    raw = raw.rstrip(b"\r")
    if b"\x1b" in raw and (moves := _VERTICAL.findall(raw)):
        up = sum(int(rows or 1) * (-1 if way == b"B" else 1) for rows, way in moves)
        for earlier in above[max(len(above) - min(up, _TALLEST_FRAME), 0) :]:
            earlier.hidden = True
    if skipped := _redrawn_bytes(raw):
        if not line.closes:
            return []
        line.opens = True
    line.text, line.stored = _plain(raw[skipped:]), line.end - line.start - skipped
    line.red = RED.search(raw, skipped) is not None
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
        text = _plain(raw[at:cut])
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
