"""Grades one line of a log: its role, and how likely it is to report a failure."""

from enum import Enum, auto
from typing import NamedTuple

from dsh.spill_policy.preview._failures import patterns
from dsh.spill_policy.preview._failures.weights import WEIGHTS

DIGITS = b"0123456789"


class Role(Enum):
    """What a line does in a log."""

    VERDICT = auto()
    ALERT = auto()
    COMMAND = auto()
    TITLE = auto()
    ROUTINE = auto()
    WARNING = auto()
    FRAME = auto()
    DETAIL = auto()
    WARNING_DETAIL = auto()
    BLANK = auto()
    PLAIN = auto()


class Grade(NamedTuple):
    role: Role
    signal: float
    """How likely the line is to report a failure, from 0 to 1."""

    @property
    def is_error(self) -> bool:
        """Whether the line is an error or a count of failures, and does not merely hold a failure word."""
        return self.signal >= WEIGHTS.summary


def grade(text: bytes) -> Grade:
    """Judge a line, which has no escape codes or timestamp and is of bounded length."""
    if wrapper := patterns.WRAPPER.match(text):
        text = text[wrapper.end() :]
    if b"^[" in text:
        text = patterns.CARET_COLOUR.sub(b"", text)
    bare = text.strip()
    if not bare:
        return Grade(Role.BLANK, 0)
    if patterns.COMMAND.match(text):
        return Grade(Role.COMMAND, 0)
    if patterns.VERDICT.match(text):
        return Grade(Role.VERDICT, 0)
    if patterns.ALERT.match(text):
        return Grade(Role.ALERT, WEIGHTS.diagnostic)
    if patterns.FRAME.match(bare):
        return Grade(Role.FRAME, 0)
    if patterns.TITLE.match(bare):
        return Grade(Role.TITLE, 0)
    if patterns.SUCCESS.match(bare) or (
        patterns.PROGRESS.match(bare) and not patterns.DESPITE_PROGRESS.search(bare)
    ):
        return Grade(Role.ROUTINE, 0)
    role = Role.DETAIL if text[:1].isspace() or patterns.DETAIL.match(bare) else Role.PLAIN
    signal = _signal(bare)
    if signal < WEIGHTS.summary and patterns.WARNING.match(bare):
        return Grade(Role.WARNING, WEIGHTS.located if patterns.LOCATED.match(bare) else WEIGHTS.warning)
    if signal > WEIGHTS.follow_up and patterns.FOLLOW_UP.match(bare):
        return Grade(Role.ROUTINE, WEIGHTS.follow_up)
    return Grade(role, signal)


def _signal(bare: bytes) -> float:
    lower = bare.lower()
    if b"error" in lower or b"fail" in lower or b"problem" in lower or b"offense" in lower:
        bare = patterns.NO_FAILURE.sub(b"", bare)
        if patterns.SUMMARY.search(lower := bare.lower()):
            return WEIGHTS.summary
    if patterns.DIAGNOSTIC_START.match(bare) or patterns.DIAGNOSTIC.search(bare):
        return WEIGHTS.diagnostic
    if patterns.FAILURE_WORD.search(lower):
        return WEIGHTS.failure_word
    if patterns.INABILITY.search(lower):
        return WEIGHTS.inability
    if patterns.LOCATED.match(bare):
        return WEIGHTS.located
    if patterns.WEAK_WORD.search(lower):
        return WEIGHTS.weak_word
    return 0
