"""A stretch of source code, read closely: its lines, its definitions, and the parts of each."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby

from dsh.spill_policy.preview._kinds.source.definitions import Definition, find_definitions, without_comments
from dsh.spill_policy.preview._numbering import without_numbers
from dsh.spill_policy.preview._pieces import Quote

_LONGEST_UNIT = 150  # lines
_PART_BYTES = 200
_LONGEST_LINE = 1000
# A docstring, a comment or a run of imports this long is a part of its own. It helps its function to match,
# but the code is what the model came for.
_ASIDE_BYTES = 120
_ASIDE_WEIGHT = 0.5


class Stretch:
    def __init__(self, offset: int, data: bytes, numbered: bool) -> None:
        self.numbered = numbered
        self.stored = data.split(b"\n")
        self.starts = list(accumulate((len(line) + 1 for line in self.stored), initial=offset))
        self.lines = without_numbers(self.stored) if numbered else self.stored
        self.code = without_comments(self.lines)
        self.definitions, read = find_definitions(self.code)
        self._range = range(offset, min(self.starts[read], offset + len(data)))
        # The innermost definition that holds each line. A function inside another counts as part of it.
        self._owners: list[Definition | None] = [None] * len(self.lines)
        for found in self.definitions:
            if not _is_inside_short_function(found):
                first = found.first
                while first and self._leads_in(first - 1):
                    first -= 1
                self._owners[first : found.last + 1] = [found] * (found.last + 1 - first)

    def holds(self, offset: int) -> bool:
        return offset in self._range

    def _leads_in(self, index: int) -> bool:
        """Tell whether a line is a decorator or a comment, which belongs to the definition below it."""
        bare = self.lines[index].lstrip()
        return bare.startswith((b"@", b"#", b"/", b"*"))

    def around(self, offset: int) -> list[Quote]:
        """Return the parts of the function that holds `offset`, or of the statements between two functions.

        A line too long to quote whole gives none.
        """
        first = last = index = bisect_right(self.starts, offset) - 1
        if len(self.stored[index]) > _LONGEST_LINE:
            return []
        owner, cell = self._owners[index], index - index % _LONGEST_UNIT
        low, high = (
            (owner.first - 50, owner.last + 1)
            if owner and owner.last - owner.first <= _LONGEST_UNIT
            else (cell, cell + _LONGEST_UNIT)
        )
        while first > max(low, 0) and self._owners[first - 1] is owner:
            first -= 1
        while last + 1 < min(high, len(self._owners)) and self._owners[last + 1] is owner:
            last += 1
        heading = self._heading(owner)
        return [
            Quote(
                self.starts[start],
                self.starts[end],
                under=heading,
                weight=_ASIDE_WEIGHT if is_aside else 1,
            )
            for start, end, is_aside in self._parts(first, last + 1)
        ]

    def _heading(self, owner: Definition | None, depth: int = 0) -> Quote | None:
        if owner is None or depth == 8:
            return None
        name = owner.name.rpartition(" ")[2].rpartition(":")[2]
        under = self._heading(owner.parent, depth + 1)
        return Quote(self.starts[owner.first], self.starts[owner.first + 1], under=under, name=name)

    def _is_aside(self, index: int) -> bool:
        """Tell whether a line is a comment or an import."""
        return not self.code[index] or self.code[index].startswith(
            (b"import ", b"from ", b"use ", b"#include")
        )

    def _parts(self, first: int, stop: int) -> Iterator[tuple[int, int, bool]]:
        """Split lines into short runs of code, and long runs of comments or imports."""
        start = first
        for is_aside, group in groupby(range(first, stop), self._is_aside):
            run = list(group)
            if is_aside and self.starts[run[-1] + 1] - self.starts[run[0]] > _ASIDE_BYTES:
                if start < run[0]:
                    yield start, run[0], False
                yield run[0], run[-1] + 1, True
                start = run[-1] + 1
            elif not is_aside:
                for index in run:
                    if self.starts[index + 1] - self.starts[start] >= _PART_BYTES:
                        yield start, index + 1, False
                        start = index + 1
        if start < stop:
            yield start, stop, False


def _is_inside_short_function(found: Definition) -> bool:
    outer = found.parent
    while outer is not None and outer.word:
        outer = outer.parent
    return outer is not None and outer.last - outer.first <= _LONGEST_UNIT
