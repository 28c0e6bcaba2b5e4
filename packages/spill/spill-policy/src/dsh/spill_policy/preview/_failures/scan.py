"""Finds the places in a log that deserve a closer look, in one cheap pass and with bounded memory."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures.grading import DIGITS, Grade, Role, grade
from dsh.spill_policy.preview._failures.patterns import EXACT_CASE_NEEDLES, NEEDLES, STAMP
from dsh.spill_policy.text import visible

# Lines are graded in Python, so a block's share of the work is fixed, however many match.
_JUDGED_IN_ALL = 400
_JUDGED_PER_BLOCK = 4
_BLOCK = 128 * 1024
_REACH = 300  # how much of a long line is graded, on each side of a match
_MAX_CLUES = 2000
_MAX_SHAPES = 20_000
_THOROUGH = 2 * 2**20  # a log up to this size is searched for every needle; of a longer one, the end
_REST = 24  # if most lines differ, comparing shapes does not pay, and is left off for this many blocks


@dataclass(slots=True)
class Clue:
    """Lines that report a failure, and differ only in their digits."""

    first: int
    last: int
    """Offsets within the first and the last that were seen."""
    text: bytes
    grade: Grade
    count: int = 1


@once_per_content
def clues_in(content: Content) -> list[Clue]:
    """Return the strongest clues, in no order."""
    clues: dict[bytes, Clue] = {}
    search = _Search(max(_JUDGED_PER_BLOCK, _JUDGED_IN_ALL * _BLOCK // max(content.size, _BLOCK)))
    thorough_from = 0 if content.size <= _THOROUGH else content.size - _BLOCK
    for offset, block in whole_lines(content):
        previous = None
        for at in search.matches(block, offset + len(block) >= thorough_from):
            start = block.rfind(b"\n", max(at - _REACH, 0), at) + 1 or max(at - _REACH, 0)
            if start == previous:
                continue
            raw, previous = block[start : at + _REACH].partition(b"\n")[0], start
            if clue := clues.get(shape := raw.translate(None, DIGITS)):
                clue.last, clue.count = offset + at, clue.count + 1
                continue
            text = visible(raw[raw.rfind(b"\r", 0, at - start) + 1 :])
            graded = grade(text[stamp.end() :] if (stamp := STAMP.match(text)) else text)
            if graded.signal or graded.role is Role.VERDICT:
                clues[shape] = Clue(offset + at, offset + at, text, graded)
        if len(clues) > _MAX_CLUES:
            clues = _strongest(clues)
    return list(clues.values())


def whole_lines(content: Content) -> Iterator[tuple[int, bytes]]:
    """Yield the content with offsets, in blocks that end at a newline if one is near."""
    offset, rest = 0, b""
    for block in content.blocks():
        cut = block.rfind(b"\n", -2 * _REACH) + 1 or block.rfind(b" ", -2 * _REACH) + 1 or len(block)
        yield offset, b"".join((rest, memoryview(block)[:cut]))
        offset, rest = offset + len(rest) + cut, block[cut:]
    yield offset, rest


class _Search:
    """Finds a bounded number of matches in each block."""

    def __init__(self, allowance: int) -> None:
        self._allowance = allowance
        self._shapes: set[bytes] = set()
        self._rest = 0

    def matches(self, block: bytes, thorough: bool) -> list[int]:
        lower = block.lower()
        self._rest -= 1
        found: list[int] = []
        flooded = False
        for pattern in self._patterns(block, thorough):
            starts = self._starts(pattern, lower)
            flooded |= len(starts) == self._allowance
            if flooded and self._rest <= 0:
                return self._novel_matches(block)
            found += starts
        for pattern in EXACT_CASE_NEEDLES if flooded else ():
            found += self._starts(pattern, block)
        return sorted(found)

    def _starts(self, pattern: re.Pattern[bytes], text: bytes) -> list[int]:
        return [match.start() for match in islice(pattern.finditer(text), self._allowance)]

    def _patterns(self, block: bytes, thorough: bool) -> Iterator[re.Pattern[bytes]]:
        for pattern, gate in NEEDLES:
            # Looking for one byte costs next to nothing, and for a short word rfind beats find.
            if thorough or (gate is not None and gate[:1] in block and block.rfind(gate) >= 0):
                yield pattern

    def _novel_matches(self, block: bytes) -> list[int]:
        """Search only lines of a new shape, so that a flood of one error cannot hide another."""
        lines = block.translate(None, DIGITS).split(b"\n")
        novel = [shape for shape in dict.fromkeys(lines) if shape not in self._shapes]
        if 2 * len(novel) > len(lines):
            self._rest = _REST
        if len(self._shapes) > _MAX_SHAPES:
            self._shapes.clear()
        self._shapes.update(shape for shape in novel if len(shape) < _REACH)
        if not novel:
            return []
        rows = block.split(b"\n")
        sizes = [0, *accumulate(map(len, rows))]
        numbers = dict(zip(reversed(lines), reversed(range(len(lines))), strict=True))
        chosen = [numbers[shape] for shape in novel]
        text = b"\n".join(rows[number] for number in chosen)
        starts = [0, *accumulate(len(rows[number]) + 1 for number in chosen)]
        lower = text.lower()
        searches = [(pattern, lower) for pattern, _ in NEEDLES] + [
            (pattern, text) for pattern in EXACT_CASE_NEEDLES
        ]
        found = []
        for at in (at for search in searches for at in self._starts(*search)):
            index = bisect_right(starts, at) - 1
            found.append(sizes[chosen[index]] + chosen[index] + at - starts[index])
        return sorted(found)


def _strongest(clues: dict[bytes, Clue]) -> dict[bytes, Clue]:
    """Keep half: the strongest, and among equals those nearest to either end of what has been read."""
    items = list(clues.items())

    def rank(index: int) -> tuple[bool, float, int]:
        graded = items[index][1].grade
        return graded.role is not Role.VERDICT, -graded.signal, min(index, len(items) - index)

    return dict(items[index] for index in sorted(sorted(range(len(items)), key=rank)[: _MAX_CLUES // 2]))
