"""Grades one line of a log by itself: its role, and how likely it is to report a failure."""

from enum import Enum, auto
from typing import NamedTuple

from dsh.spill_policy.preview._failures import patterns, weights

DIGITS = b"0123456789"
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


class Role(Enum):
    """What a line does in a log."""

    VERDICT = auto()
    """A CI runner says that a step failed."""
    ALERT = auto()
    """A CI runner marks an error."""
    COMMAND = auto()
    TITLE = auto()
    BOOKKEEPING = auto()
    HEADING = auto()
    """It names a failed test or task."""
    TOTALS = auto()
    ROUTINE = auto()
    """A test passed, or a tool says what it is doing."""
    INFO = auto()
    WARNING = auto()
    FRAME = auto()
    DETAIL = auto()
    """It is indented or quoted, so it belongs to a line above."""
    BLANK = auto()
    PLAIN = auto()


class Grade(NamedTuple):
    role: Role
    signal: float = 0
    """How likely the line is to report a failure, from 0 to 1."""

    @property
    def is_error(self) -> bool:
        """Whether the line is an error or a count of failures, and does not merely hold a failure word."""
        return self.signal >= weights.TOTALS


def grade(text: bytes) -> Grade:
    """Grade a line that has no escape codes or timestamp, and is a few hundred bytes long at most."""
    if not text.isascii():
        text = text.replace(_NO_BREAK_SPACE, b" ")
    if wrapper := patterns.WRAPPER.match(text):
        text = text[wrapper.end() :]
    bare = text.strip()
    if not bare:
        return Grade(Role.BLANK)
    if patterns.BOOKKEEPING.match(text):
        return Grade(Role.BOOKKEEPING)
    if patterns.COMMAND.match(text):
        return Grade(Role.COMMAND)
    if patterns.VERDICT.match(text):
        return Grade(Role.VERDICT)
    if patterns.ALERT.match(text):
        return Grade(Role.ALERT, weights.ERROR)
    if patterns.FRAME.match(bare):
        return Grade(Role.FRAME)
    if patterns.TITLE.match(bare):
        return Grade(Role.TITLE)
    if patterns.SUCCESS.match(bare):
        return Grade(Role.ROUTINE)
    if patterns.PROGRESS.match(bare) and not patterns.DESPITE_PROGRESS.search(bare):
        return Grade(Role.ROUTINE)
    if patterns.INFO.match(bare) and not patterns.DESPITE_PROGRESS.search(bare):
        return Grade(Role.TOTALS if patterns.PASSED_TOTALS.search(bare.lower()) else Role.INFO)
    graded = _grade_message(
        bare, Role.DETAIL if text[:1].isspace() or patterns.DETAIL.match(bare) else Role.PLAIN
    )
    if not graded.is_error and patterns.WARNING.match(bare):
        return Grade(Role.WARNING, weights.HINT if patterns.LOCATED.match(bare) else weights.WARNING)
    if graded.signal and patterns.FOLLOW_UP.match(bare):
        return Grade(Role.ROUTINE, weights.HINT)
    return graded


def _grade_message(bare: bytes, role: Role) -> Grade:
    lower = whole = bare.lower()
    if b"error" in lower or b"fail" in lower or b"problem" in lower or b"offense" in lower:
        bare = patterns.NO_FAILURE.sub(b"", bare)
        if patterns.FAILED_TOTALS.search(lower := bare.lower()):
            return Grade(Role.TOTALS, weights.TOTALS)
    if patterns.HEADING.match(bare):
        return Grade(Role.HEADING, weights.ERROR)
    if patterns.ERROR_START.match(bare) or patterns.ERROR.search(bare):
        return Grade(role, weights.ERROR)
    if patterns.FAILURE_WORD.search(lower) or patterns.FOREIGN.search(lower):
        return Grade(role, weights.WORD)
    if patterns.PASSED_TOTALS.search(whole):
        return Grade(Role.TOTALS)
    if patterns.INABILITY.search(lower) or patterns.LOCATED.match(bare) or patterns.WEAK_WORD.search(lower):
        return Grade(role, weights.HINT)
    return Grade(role)
