"""The read tool. It fetches one page of bytes, after a place or before the end, and numbers its lines."""

from bisect import bisect_right
from itertools import accumulate

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import Artifact, count_newlines
from dsh.spill_agents._readback.page import MAX_NUMBER, Answer, Page
from dsh.spill_policy.text import char_start, clip_head, clip_tail, decode

DEFAULT_COUNT = 200
# The most that a tail fetches just to number its lines.
_NUMBERING_BYTES = 512 * 1024
# The rest of a character that a range cuts.
_CHAR = 3
_LABEL_BYTES = len(wording.piece(MAX_NUMBER, MAX_NUMBER, MAX_NUMBER) + ":\n")


async def read(artifact: Artifact, page: Page, *, line: int, count: int, tail: int, byte: int) -> Answer:
    """Answer a read. A model that must send every argument sends 0 for those it has no use for."""
    if artifact.size == 0:
        return Answer(wording.EMPTY)
    if tail:
        if line > 1:
            raise SpillError(wording.LINE_AND_TAIL)
        end = artifact.offset(byte) if byte and byte < artifact.size else artifact.size
        if end == 0:
            return Answer(wording.footer(wording.bytes_before(0)))
        return await _backwards(artifact, page, abs(tail), end)
    ahead = page.room + 2 * _CHAR
    if byte := artifact.offset(byte):
        first = max(byte - _CHAR - 1, 0)
        line = await artifact.line_at(first, ahead=ahead + _CHAR + 1)
        data = await artifact.read(first, byte + ahead)
        at = char_start(data, byte - first)
        line += count_newlines(data, 0, at)
        start, data, inside = first + at, data[at:], at > 0 and data[at - 1 : at] != b"\n"
    else:
        line = max(line + await artifact.line_count() + 1 if line < 0 else line, 1)
        start = await artifact.offset_of(line, ahead=ahead)
        if start == artifact.size:
            raise SpillError(wording.no_such_line(await artifact.line_count()))
        data, inside = await artifact.read(start, start + ahead), False
    return _forwards(page, data, start, artifact.size, line, count if count > 0 else DEFAULT_COUNT, inside)


def _forwards(page: Page, data: bytes, start: int, size: int, line: int, count: int, inside: bool) -> Answer:
    """Show `data`, which is at offset `start`, in or at the start of `line`, and is more than fits."""
    lines = data.removesuffix(b"\n").split(b"\n", count)[:count]
    rows = _numbered(lines, line)
    if inside:
        rows[0] = _piece(line, start, lines[0])
    shown, left = _fit(rows, page.room)
    del rows[shown:]
    end = start + sum(map(len, lines[:shown])) + shown
    line += shown
    if end >= size:
        return page.answer(rows, wording.footer(wording.end_of_output(newline=end == size)))
    # A line that might fit the next page is kept whole, unless that would waste most of this one.
    if shown < len(lines) and left > page.room // 2:
        head = clip_head(lines[shown], left - _LABEL_BYTES)
        rows.append(_piece(line, end, head))
        then = page.call(byte=end + len(head))
        return page.answer(rows, wording.footer(wording.goes_on(line), then=then))
    return page.answer(rows, wording.footer(wording.bytes_after(size - end), then=page.call(line=line)))


async def _backwards(artifact: Artifact, page: Page, count: int, end: int) -> Answer:
    """Show as much as fits of the last `count` lines before offset `end`, favouring the last."""
    first = max(end - page.room - 2 * _CHAR, 0)
    if first - artifact.index.end.offset <= _NUMBERING_BYTES or artifact.size - first > _NUMBERING_BYTES:
        line = await artifact.line_at(first, ahead=end - first + _CHAR)
        data = await artifact.read(first, end + _CHAR)
    else:
        data = await artifact.read(first, artifact.size)
        line = -1 - count_newlines(data, 0, len(data) - 1)
    end = first + char_start(data, end - first)
    data = data[: end - first]
    body = data.removesuffix(b"\n")
    last = line + count_newlines(body, 0, len(body))
    lines = body.rsplit(b"\n", count)[-count:]
    rows = _numbered(lines, last - len(lines) + 1)
    if body == data and end < artifact.size:
        rows[-1] = _piece(last, end - len(lines[-1]), lines[-1])
    shown, left = _fit(rows[::-1], page.room)
    del rows[: len(rows) - shown]
    start = first + len(body) + 1 - sum(map(len, lines[len(lines) - shown :])) - shown
    if shown < len(lines) and left > page.room // 2:
        piece = clip_tail(lines[-shown - 1], left - _LABEL_BYTES)
        start -= len(piece) + 1
        rows.insert(0, _piece(last - shown, start, piece))
    footer = wording.footer(
        wording.end_of_output(newline=body != data) if end == artifact.size else "",
        wording.FROM_THE_END if line < 0 else "",
        wording.bytes_before(start),
        then=page.call(tail=count, byte=start) if start else None,
    )
    return page.answer(rows, footer)


def _numbered(lines: list[bytes], first: int) -> list[str]:
    texts = decode(b"\n".join(lines)).split("\n")
    return [f"{number}:{text}" for number, text in enumerate(texts, first)]


def _piece(line: int, start: int, data: bytes) -> str:
    return f"{wording.piece(line, start, start + max(len(data), 1))}:{decode(data)}"


def _fit(rows: list[str], room: int) -> tuple[int, int]:
    """Return how many of the first rows fit, each with a newline, and the room that is left."""
    sizes = [0, *accumulate(map(len, map(str.encode, rows)))]
    shown = bisect_right(range(len(sizes)), room, key=lambda count: sizes[count] + count) - 1
    return shown, room - sizes[shown] - shown
