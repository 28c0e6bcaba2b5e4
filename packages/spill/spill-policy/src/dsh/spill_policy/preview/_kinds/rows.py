"""What the kinds share whose text is rows or records."""

from collections.abc import Iterable, Iterator

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import grade
from dsh.spill_policy.preview._pieces import Note, Piece, Quote
from dsh.spill_policy.text import visible

FEW_VALUES = 10
"""A column with no more distinct values than this has them counted."""

_RARE_SHARE = 0.02
_LINE_BYTES = 400
_MOST_OTHER_LINES = 400
_FOLLOWING_LINES = 6


def is_rare(count: int, total: int) -> bool:
    """Tell whether so few of the records have something that it makes them odd."""
    return count <= _RARE_SHARE * total


def other_lines(content: Content, ranges: Iterable[tuple[int, int]]) -> tuple[list[Quote], list[Quote]]:
    """Quote the text that stands around or between the records.

    Return the lines that report a failure, each with those that follow it, and then all the lines.
    """
    lines: list[Quote] = []
    for start, end in ranges:
        while start < end and len(lines) < _MOST_OTHER_LINES:
            line = content.read(start, min(end + 1 - start, _LINE_BYTES))
            stop = start + (line.find(b"\n") + 1 or min(len(line), end - start))
            lines.append(
                Quote(
                    start,
                    stop if line.count(b"\n") or stop == end else max(content.cut_near(stop), start + 1),
                )
            )
            start = lines[-1].end
    grades = [grade(visible(content.read(line.start, line.end - line.start))) for line in lines]
    failed = []
    for at in sorted(
        (at for at, each in enumerate(grades) if each.signal), key=lambda at: -grades[at].signal
    ):
        failed.append(Quote(lines[at].start, lines[at].end, urgent=True))
        following = lines[at + 1 : at + 1 + _FOLLOWING_LINES] if grades[at].is_error else []
        failed += (Quote(line.start, line.end, urgent=True, alone=False) for line in following)
    return failed, lines


def first_pieces(pieces: Iterable[Piece], max_bytes: int) -> Iterator[Piece]:
    """Yield pieces until they have taken `max_bytes`, so that they leave room for others."""
    for piece in pieces:
        yield piece
        # A quote may need a gap marker too.
        max_bytes -= len(piece.text) if isinstance(piece, Note) else piece.end - piece.start + 20
        if max_bytes <= 0:
            return
