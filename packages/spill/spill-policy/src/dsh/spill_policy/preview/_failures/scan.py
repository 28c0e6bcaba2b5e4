"""Finds the lines that may report a failure, in one cheap pass and with bounded memory.

Each block is searched for needles, and the first few lines that match each are graded. If a needle matches
more often than that, one error may be hiding another in the flood. Then the block's lines are grouped by
shape, and only the first line of each new shape is searched. If names or ids give each line its own shape,
the errors are grouped by their punctuation and by their last few bytes.
"""

import re
import string
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from operator import itemgetter

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures import weights
from dsh.spill_policy.preview._failures.causes import cause_of
from dsh.spill_policy.preview._failures.grading import DIGITS, Grade, Role, grade
from dsh.spill_policy.preview._failures.needles import EXACT_CASE, needles_for
from dsh.spill_policy.preview._failures.patterns import RED, SPELLED_COLOUR, STAMP
from dsh.spill_policy.text import visible

THOROUGH_BYTES = 2 * 2**20
"""A text up to this size is searched for every needle. Of a longer one, only the last block is."""

# Lines are graded in Python, so each needle's matches are limited: to a share of this in each block ...
_MATCHES_IN_ALL = 200
_LEAST_MATCHES = 4  # ... but no fewer than this
_BLOCK = 128 * 1024
_REACH = 300  # how much of a long line is graded, on each side of a match
_ENDING = itemgetter(slice(-8, None))
_MOST_COMPARED = 25_000  # errors, by punctuation and ending
_MOST_CLUES = 2000
_MOST_SHAPES = 20_000
_PAUSE = 24  # if most lines differ in shape, grouping does not pay, and stops for this many blocks

_HEX_TO_ZERO = bytes.maketrans(string.hexdigits.encode(), b"0" * len(string.hexdigits))
_DIGITS_TO_ZERO = bytes.maketrans(DIGITS, b"0" * len(DIGITS))
_LETTERS_AND_DIGITS = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))


@dataclass(slots=True)
class Clue:
    """Lines that report a failure, and differ only in their ids and numbers."""

    first: int
    last: int
    """Offsets within the first and the last that were seen."""
    text: bytes
    grade: Grade
    count: int = 1
    """There are at least this many."""


@once_per_content
def clues_in(content: Content) -> list[Clue]:
    """Return the strongest clues, in no order."""
    scan = _Scan(max(_LEAST_MATCHES, _MATCHES_IN_ALL * _BLOCK // max(content.size, _BLOCK)))
    thorough_from = 0 if content.size <= THOROUGH_BYTES else content.size - _BLOCK
    for offset, block in whole_lines(content):
        scan.search(offset, block, thorough=offset + len(block) >= thorough_from)
    for clue in scan.clues.values():
        clue.count = max(clue.count, 1)
    return list(scan.clues.values())


def whole_lines(content: Content) -> Iterator[tuple[int, bytes]]:
    """Yield the content with offsets, in blocks that end at a newline if one is near."""
    offset, rest = 0, b""
    for block in content.blocks():
        cut = block.rfind(b"\n", -2 * _REACH) + 1 or block.rfind(b" ", -2 * _REACH) + 1 or len(block)
        yield offset, b"".join((rest, memoryview(block)[:cut]))
        offset, rest = offset + len(rest) + cut, block[cut:]
    yield offset, rest


def shapes_of(block: bytes) -> list[bytes]:
    """Return each line with its hexadecimal digits masked, which makes numbers, UUIDs and hashes alike."""
    return block.translate(_HEX_TO_ZERO).split(b"\n")


def formats_of(block: bytes) -> list[bytes]:
    """Return the spaces and punctuation of each line, which stay the same whatever its names and ids."""
    return block.translate(None, _LETTERS_AND_DIGITS).split(b"\n")


class _Scan:
    def __init__(self, most_matches: int) -> None:
        self.clues: dict[bytes, Clue] = {}
        self._most_matches = most_matches
        self._shapes: dict[bytes, Clue | None] = {}
        """The shapes, formats and endings seen in floods, each with the clue that its lines count towards."""
        self._graded: dict[bytes, Clue] = {}
        """The clue of each line that was graded, by the line without its digits."""
        self._pause = 0
        self._compared = 0

    def search(self, offset: int, block: bytes, thorough: bool) -> None:
        self._forget()
        self._pause -= 1
        lower = block.lower()
        found: list[int] = []
        flooded = False
        for needle in needles_for(block, thorough):
            matches = self._matches(needle, lower)
            flooded |= len(matches) == self._most_matches
            if flooded and self._pause <= 0 and self._search_shapes(offset, block):
                self._note(offset, block, found, count=False)
                return
            found += matches
        self._note(offset, block, found + self._search_flood(block) if flooded else found, count=True)

    def _note(self, offset: int, block: bytes, matches: list[int], *, count: bool) -> None:
        line_end = -1
        for at in sorted(matches):
            if at > line_end:
                line_end = _line_end(block, at)
                if (clue := self._clue_at(offset, block, at)) and count:
                    # A long line may match again, so it is counted only near its end.
                    clue.count += block[line_end : line_end + 1] == b"\n"

    def _search_shapes(self, offset: int, block: bytes) -> bool:
        """Search and count the block's lines by shape, unless most of them differ."""
        shapes = shapes_of(block)
        counts = Counter(shapes)
        if 2 * len(counts) > len(shapes):
            self._pause = _PAUSE
            return False
        for shape, at in self._search_new(block, shapes, counts).items():
            clue = self._clue_at(offset, block, at)
            # "3 failed" has the shape of "0 failed", so such lines are not counted.
            if clue and _grade(clue.text.translate(_DIGITS_TO_ZERO)) == clue.grade:
                self._shapes[shape] = clue
        for shape, count in counts.items():
            if clue := self._shapes.get(shape):
                clue.count += count
        return True

    def _search_flood(self, block: bytes) -> list[int]:
        """Search a flood whose lines hold names or ids for plain errors, and the first of each new form."""
        found = []
        for needle, with_message in EXACT_CASE.items():
            found += (matches := self._matches(needle, block))
            if len(matches) == self._most_matches and self._compared < _MOST_COMPARED:
                messages = with_message.findall(block)
                self._compared += len(messages)
                joined = b"\n".join(messages)
                found += self._first_of_new(block, messages, formats_of(joined))
                found += self._first_of_new(block, messages, list(map(_ENDING, shapes_of(joined))))
        return found

    def _first_of_new(self, block: bytes, messages: list[bytes], forms: list[bytes]) -> list[int]:
        """Given each message's form, return the offset of the first message of each new form."""
        new = sorted(form for form in set(forms) if form not in self._shapes)[: self._most_matches]
        self._shapes.update(dict.fromkeys(new))
        return [block.find(messages[forms.index(form)]) for form in new]

    def _search_new(self, block: bytes, shapes: list[bytes], distinct: Iterable[bytes]) -> dict[bytes, int]:
        """Given each line's shape, search the first line of each new shape. Return the matches by shape."""
        new = [shape for shape in distinct if shape not in self._shapes]
        if not new:
            return {}
        self._shapes.update((shape, None) for shape in new if len(shape) < _REACH)
        rows = block.split(b"\n")
        sizes = [0, *accumulate(map(len, rows))]
        numbers = dict(zip(reversed(shapes), reversed(range(len(shapes))), strict=True))
        chosen = [numbers[shape] for shape in new]
        text = b"\n".join(rows[number] for number in chosen)
        starts = [0, *accumulate(len(rows[number]) + 1 for number in chosen)]
        lower = text.lower()
        found = [at for needle in needles_for(b"\n" + text, True) for at in self._matches(needle, lower)]
        found += (at for needle in EXACT_CASE for at in self._matches(needle, text))
        matches = {}
        for at in found:
            index = bisect_right(starts, at) - 1
            matches[new[index]] = sizes[chosen[index]] + chosen[index] + at - starts[index]
        return matches

    def _matches(self, needle: re.Pattern[bytes], text: bytes) -> list[int]:
        """Return the last byte of each of the first few matches."""
        return [match.end() - 1 for match in islice(needle.finditer(text), self._most_matches)]

    def _clue_at(self, offset: int, block: bytes, at: int) -> Clue | None:
        """Grade the line around a match, and return its clue if it reports a failure."""
        low = max(at - _REACH, 0)
        start = max(block.rfind(b"\n", low, at), block.rfind(b"\r", low, at)) + 1 or low
        raw = block[start : _line_end(block, at)]
        if not (clue := self._graded.get(key := raw.translate(None, DIGITS))):
            text = SPELLED_COLOUR.sub(b"", visible(raw))
            graded = _grade(text)
            if not graded.signal and graded.role is not Role.VERDICT:
                if graded.role not in (Role.PLAIN, Role.DETAIL) or not RED.search(raw):
                    return None
                graded = Grade(graded.role, weights.HINT)
            clue = self.clues.setdefault(cause_of(text), Clue(offset + at, offset + at, text, graded, 0))
            self._graded[key] = clue
        clue.last = max(clue.last, offset + at)
        return clue

    def _forget(self) -> None:
        """Keep memory flat. Of too many clues, keep the strongest, and of equals those nearest to an end."""
        if len(self.clues) > _MOST_CLUES:
            items = list(self.clues.items())

            def rank(index: int) -> tuple[bool, float, int]:
                graded = items[index][1].grade
                return graded.role is not Role.VERDICT, -graded.signal, min(index, len(items) - index)

            self.clues = dict(
                items[at] for at in sorted(sorted(range(len(items)), key=rank)[: _MOST_CLUES // 2])
            )
            self._graded.clear()
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()
        if len(self._graded) > _MOST_CLUES:
            self._graded.clear()


def _line_end(block: bytes, at: int) -> int:
    end = block.find(b"\n", at, at + _REACH)
    return at + _REACH if end < 0 else end


def _grade(text: bytes) -> Grade:
    return grade(text[stamp.end() :] if (stamp := STAMP.match(text)) else text)
