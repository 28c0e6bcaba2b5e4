"""Finds the places in a log that deserve a closer look, in one cheap pass and with bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.grading import DIGITS, Grade, grade
from dsh.spill_policy._preview.terminal import visible
from dsh.spill_policy._preview.tuning import NEEDLES, STAMP, Role

# Lines are judged in Python, so a block's share of the work is fixed, however many match.
_JUDGED_IN_ALL = 1000
_JUDGED_PER_BLOCK = 8
_BLOCK = 128 * 1024
_REACH = 300  # how much of a long line is judged, on each side of a match
_MAX_CLUES = 2000
_MAX_SHAPES = 20_000
_LOWER = bytes(range(256)).lower()


@dataclass(slots=True)
class Clue:
    """Lines that tell of a failure, and differ only in their digits."""

    first: int
    last: int
    """Offsets within the first and the last that were seen."""
    grade: Grade
    count: int = 1


def scan(content: Content) -> list[Clue]:
    """Return the strongest clues, in no order."""
    clues: dict[bytes, Clue] = {}
    shapes: set[bytes] = set()
    allowance = max(_JUDGED_PER_BLOCK, _JUDGED_IN_ALL * _BLOCK // max(content.size, _BLOCK))
    for offset, block in _whole_lines(content):
        for at in _matches(block, allowance, shapes):
            start = block.rfind(b"\n", max(at - _REACH, 0), at) + 1 or max(at - _REACH, 0)
            raw = block[start : at + _REACH].partition(b"\n")[0]
            if clue := clues.get(shape := raw.translate(None, DIGITS)):
                clue.last, clue.count = offset + at, clue.count + 1
                continue
            text = visible(raw[raw.rfind(b"\r", 0, at - start) + 1 :])
            judged = grade(text[stamp.end() :] if (stamp := STAMP.match(text)) else text)
            if judged.signal or judged.role is Role.VERDICT:
                clues[shape] = Clue(offset + at, offset + at, judged)
        if len(clues) > _MAX_CLUES:
            clues = _strongest(clues)
        if len(shapes) > _MAX_SHAPES:
            shapes.clear()
    return list(clues.values())


def _whole_lines(content: Content) -> Iterator[tuple[int, bytes]]:
    """Yield the content with offsets, in blocks that end at a newline if one is near."""
    offset, rest = 0, b""
    for block in content.blocks():
        cut = block.rfind(b"\n", -2 * _REACH) + 1 or block.rfind(b" ", -2 * _REACH) + 1 or len(block)
        yield offset, rest + block[:cut]
        offset, rest = offset + len(rest) + cut, block[cut:]
    yield offset, rest


def _matches(block: bytes, allowance: int, shapes: set[bytes]) -> list[int]:
    """Return the offsets of a bounded number of matches."""
    lower = block.lower()
    found: list[int] = []
    for needle in NEEDLES:
        starts = [match.start() for match in islice(needle.finditer(lower), allowance + 1)]
        if len(starts) > allowance and lower.count(b"\n", 0, starts[-1]) > 1:
            return _novel_matches(block, allowance, shapes)
        found += starts
    return sorted(found)


def _novel_matches(block: bytes, allowance: int, shapes: set[bytes]) -> list[int]:
    """Search only lines of a new shape, so that a flood of one error cannot hide another."""
    lines = block.translate(_LOWER, DIGITS).split(b"\n")
    novel = [shape for shape in dict.fromkeys(lines) if shape not in shapes]
    shapes.update(shape for shape in novel if len(shape) < _REACH)
    text = b"\n".join(novel) + b"\n"
    wanted = {
        text[text.rfind(b"\n", 0, match.start()) + 1 : text.find(b"\n", match.start())]: needle
        for needle in NEEDLES
        for match in islice(needle.finditer(text), allowance)
    }
    if not wanted:
        return []
    rows = block.split(b"\n")
    sizes = [0, *accumulate(map(len, rows))]
    found = []
    for shape, needle in wanted.items():
        row = lines.index(shape)
        match = needle.search(rows[row].lower())
        found.append(sizes[row] + row + (match.start() if match else 0))
    return sorted(found)


def _strongest(clues: dict[bytes, Clue]) -> dict[bytes, Clue]:
    """Keep half: the surest, and among equals those nearest to either end of what has been read."""
    items = list(clues.items())

    def rank(index: int) -> tuple[bool, float, int]:
        judged = items[index][1].grade
        return judged.role is not Role.VERDICT, -judged.signal, min(index, len(items) - index)

    return dict(items[index] for index in sorted(sorted(range(len(items)), key=rank)[: _MAX_CLUES // 2]))
