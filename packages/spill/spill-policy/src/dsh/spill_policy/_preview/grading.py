"""Judges one line of a log, by itself."""

from typing import NamedTuple

from dsh.spill_policy._preview import tuning
from dsh.spill_policy._preview.tuning import Role

DIGITS = b"0123456789"


class Grade(NamedTuple):
    role: Role
    signal: float
    """How surely the line tells of a failure, from 0 to 1."""


def grade(text: bytes) -> Grade:
    """Judge a line, which has no escape codes or timestamp and is of bounded length."""
    weights = tuning.WEIGHTS
    if wrapper := tuning.WRAPPER.match(text):
        text = text[wrapper.end() :]
    if b"^[" in text:
        text = tuning.CARET_COLOUR.sub(b"", text)
    bare = text.strip()
    if not bare:
        return Grade(Role.BLANK, 0)
    if tuning.COMMAND.match(text):
        return Grade(Role.COMMAND, 0)
    if tuning.VERDICT.match(text):
        return Grade(Role.VERDICT, 0)
    if tuning.ALERT.match(text):
        return Grade(Role.ALERT, weights.diagnostic)
    if tuning.FRAME.match(bare):
        return Grade(Role.FRAME, 0)
    if tuning.TITLE.match(bare):
        return Grade(Role.TITLE, 0)
    if tuning.SUCCESS.match(bare) or (
        tuning.PROGRESS.match(bare) and not tuning.DESPITE_PROGRESS.search(bare)
    ):
        return Grade(Role.ROUTINE, 0)
    role = Role.DETAIL if text[:1].isspace() or tuning.DETAIL.match(bare) else Role.PLAIN
    signal = _signal(bare)
    if signal < weights.diagnostic and tuning.WARNING.match(bare):
        return Grade(Role.WARNING, weights.located if tuning.LOCATED.match(bare) else weights.warning)
    if signal > weights.epilogue and tuning.EPILOGUE.match(bare):
        return Grade(Role.ROUTINE, weights.epilogue)
    return Grade(role, signal)


def _signal(bare: bytes) -> float:
    weights = tuning.WEIGHTS
    lower = bare.lower()
    negated = 0
    if b"error" in lower or b"fail" in lower or b"problem" in lower or b"offense" in lower:
        lower, negated = tuning.NO_FAILURE.subn(b"", lower)
        summary = tuning.SUMMARY.search(lower)
    else:
        summary = None
    if summary:
        return weights.summary
    if not negated and (tuning.DIAGNOSTIC_START.match(bare) or tuning.DIAGNOSTIC.search(bare)):
        return weights.diagnostic
    if tuning.GRAVE_WORD.search(lower):
        return weights.grave_word
    if tuning.INABILITY.search(lower):
        return weights.inability
    if tuning.LOCATED.match(bare):
        return weights.located
    if tuning.DOUBTFUL_WORD.search(lower):
        return weights.doubtful_word
    return 0
