"""Chooses the parts of a log to read closely."""

from math import exp
from typing import NamedTuple

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import patterns
from dsh.spill_policy.preview._failures.grading import Role
from dsh.spill_policy.preview._failures.scan import Clue
from dsh.spill_policy.preview._failures.terminal import Line, read_lines
from dsh.spill_policy.preview._failures.weights import WEIGHTS

_STUDIED = 128 * 1024  # a log up to this size is read closely from end to end
_STUDIED_LINES = 4000
_AROUND_CLUES = 48 * 1024  # of a longer one, this much besides its ends, or more for a large budget
_CELL = 1024  # the unit in which they are chosen
_STEP_REACH = 8 * 2**20
_MAX_STEPS = 4
_SHORTEST_CUT, _LONGEST_WHOLE = 160, 480  # of lines


class Step(NamedTuple):
    """The offsets of a command that failed. In a log that names none, the whole log is one."""

    start: int
    end: int
    marked: bool = True


def failed_steps(content: Content, clues: list[Clue]) -> list[Step]:
    ends = _places(clues, Role.VERDICT) or _places(clues, Role.ALERT)[-1:]
    steps = [Step(_step_start(content, end), end) for end in ends[:_MAX_STEPS]]
    return steps or [Step(0, content.size, marked=False)]


def _places(clues: list[Clue], role: Role) -> list[int]:
    return sorted({at for clue in clues if clue.grade.role is role for at in (clue.first, clue.last)})


def _step_start(content: Content, end: int) -> int:
    for stop in range(end, max(end - _STEP_REACH, 0), -_STUDIED):
        start = max(stop - _STUDIED - 32, 0)
        data = content.read(start, stop - start)
        if (at := max(data.rfind(opening) for opening in patterns.STEP_OPENINGS)) >= 0:
            return start + at
    return 0


def position_weight(offset: int, steps: list[Step]) -> float:
    """How likely a failure at this offset is to be the one that ended the run."""
    for number, step in enumerate(steps):
        if step.start <= offset <= step.end:
            near = WEIGHTS.far + (1 - WEIGHTS.far) * exp((offset - step.end) / WEIGHTS.far_bytes)
            return near * (WEIGHTS.later_step if number else 1)
    return WEIGHTS.other_step


def rarity(count: int) -> float:
    """How much a failure that is printed `count` times is worth, beside one that is printed once."""
    return float(max(count / WEIGHTS.common_count, 1) ** -WEIGHTS.common)


def study(content: Content, clues: list[Clue], steps: list[Step], budget: int) -> list[Line]:
    """Read the two ends, the ends of the failed steps, and what surrounds the best clues."""
    # The first and the last line must both fit, with room between them.
    long = min(max(budget // 4, _SHORTEST_CUT), _LONGEST_WHOLE)
    if content.size <= _STUDIED and content.line_count <= _STUDIED_LINES:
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
    places = [
        (clue.grade.signal * position_weight(at, steps) * rarity(clue.count), at)
        for clue in clues
        for at in {clue.first, clue.last}
    ]
    limit = len(cells) + max(_AROUND_CLUES, reach) // _CELL
    for rank, (_, at) in enumerate(sorted(places, key=lambda place: (-place[0], place[1]))):
        if len(cells) >= limit:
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
