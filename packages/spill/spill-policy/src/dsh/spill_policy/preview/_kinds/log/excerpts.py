"""Chooses the parts of a log to read line by line: all of a short log, and a bounded part of a long one."""

from collections import Counter

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Clue
from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.causes import family_of
from dsh.spill_policy.preview._kinds.log.counts import rarity
from dsh.spill_policy.preview._kinds.log.steps import Step, position_weight
from dsh.spill_policy.preview._kinds.log.terminal import Line, read_lines

_WHOLE_BYTES = 32 * 1024  # a log up to this size is read from end to end
_AROUND_CLUES = 48 * 1024  # of a longer one, this much besides its ends, or more for a large budget
_CELL = 1024  # the unit in which the parts are chosen
_SHORTEST_CUT, _LONGEST_WHOLE = 160, 480  # of lines


def read_excerpts(
    content: Content, clues: list[Clue], odd: list[int], steps: list[Step], budget: int
) -> list[Line]:
    """Read the two ends, the ends of the failed steps, and what surrounds the best clues."""
    # The first and the last line must both fit, with room between them.
    long = min(max(budget // 4, _SHORTEST_CUT), _LONGEST_WHOLE)
    if content.size <= _WHOLE_BYTES:
        return read_lines(content, 0, content.size, long)
    cells: set[int] = set()

    def add(start: int, end: int) -> None:
        cells.update(range(max(start, 0) // _CELL, min(end, content.size - 1) // _CELL + 1))

    reach = max(budget * 3 // 2, 8 * _CELL)
    # Unless a runner marks where the failure was, the two ends may have to fill the budget.
    edge = 4 * _CELL if steps[0].marked else max(budget * 2 // 3, 4 * _CELL)
    add(0, edge)
    add(content.size - edge, content.size)
    # If the first line is a progress bar, what it shows is at its end.
    first_end = _first_line_end(content)
    add(first_end - _CELL, first_end + _CELL)
    for number, step in enumerate(step for step in steps if step.marked):
        add(step.start - _CELL // 4, step.start + _CELL)
        add(step.end - reach // (number + 1), step.end + _CELL)
    families = Counter[object]()
    for clue in clues:
        families[family_of(clue.text)] += clue.count
    places = [
        (clue.grade.signal * position_weight(at, steps) * rarity(families[family_of(clue.text)]), at)
        for clue in clues
        for at in {clue.first, clue.last}
    ]
    places += ((signals.HINT * position_weight(at, steps), at) for at in odd)
    at_ends, allowed = len(cells), max(_AROUND_CLUES, reach) // _CELL
    for rank, (worth, at) in enumerate(sorted(places, key=lambda place: (-place[0], place[1]))):
        # Warnings and other weak clues can be endless, and seldom get much room.
        if len(cells) - at_ends >= (allowed if worth > signals.HINT else allowed // 3):
            break
        after = max(reach // (rank + 2), 2 * _CELL)
        add(at - after // 2, at + after)

    starts = sorted(cell for cell in cells if cell - 1 not in cells)
    ends = sorted(cell + 1 for cell in cells if cell + 1 not in cells)
    return [
        line
        for start, end in zip(starts, ends, strict=True)
        for line in read_lines(content, start * _CELL, min(end * _CELL, content.size), long)
    ]


def _first_line_end(content: Content) -> int:
    offset = 0
    for block in content.blocks():
        if (at := block.find(b"\n")) >= 0:
            return offset + at
        offset += len(block)
    return offset
