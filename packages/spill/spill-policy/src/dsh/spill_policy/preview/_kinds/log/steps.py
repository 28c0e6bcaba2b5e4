"""Finds the steps of a CI job that failed, from what the runner wrote around them."""

from math import exp
from typing import NamedTuple

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Clue
from dsh.spill_policy.preview._failures.grading import Role
from dsh.spill_policy.preview._kinds.log import weights

_OPENINGS = (b"##[group]Run ", b"travis_time:start:")
# Jenkins gives its verdict only after these steps, which run whether or not the job failed.
_CLEAN_UP = (b"[Pipeline] { (Declarative: Post Actions)",)
_MOST_STEPS = 4
_REACH = 8 * 2**20  # how far above its verdict a step's opening is looked for
_STRIDE = 128 * 1024


class Step(NamedTuple):
    """The offsets of a command that failed. In a log that names none, the whole log is one."""

    start: int
    end: int
    marked: bool = True

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.end


def failed_steps(content: Content, clues: list[Clue]) -> list[Step]:
    ends = _places(clues, Role.VERDICT) or _places(clues, Role.ALERT)[-1:]
    if ends and (clean_up := _last_of(_CLEAN_UP, content, max(ends[0] - _STRIDE, 0), ends[0])):
        ends.insert(0, clean_up)
    steps: list[Step] = []
    for end in ends[:_MOST_STEPS]:
        above = steps[-1].end if steps else 0
        steps.append(Step(_last_of(_OPENINGS, content, max(above, end - _REACH), end) or above, end))
    return steps or [Step(0, content.size, marked=False)]


def position_weight(offset: int, steps: list[Step]) -> float:
    """Return how likely a failure at this offset is to be the one that ended the run."""
    for number, step in enumerate(steps):
        if step.holds(offset):
            near = weights.FAR + (1 - weights.FAR) * exp((offset - step.end) / weights.FAR_BYTES)
            return near * (weights.LATER_STEP if number else 1)
    return weights.OTHER_STEP


def _places(clues: list[Clue], role: Role) -> list[int]:
    return sorted({at for clue in clues if clue.grade.role is role for at in (clue.first, clue.last)})


def _last_of(marks: tuple[bytes, ...], content: Content, low: int, high: int) -> int:
    """Return the offset of the last mark in a range, or 0."""
    for stop in range(high, low, -_STRIDE):
        start = max(stop - _STRIDE - max(map(len, marks)), low)
        if (at := max(map(content.read(start, stop - start).rfind, marks))) >= 0:
            return start + at
    return 0
