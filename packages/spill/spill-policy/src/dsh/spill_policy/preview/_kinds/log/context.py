"""Grades a log's lines, and corrects the grades that depend on the lines around."""

import re
from bisect import bisect_right

from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.grading import Grade, Role, grade
from dsh.spill_policy.preview._kinds.log.terminal import Line

_NONZERO = bytes.maketrans(b"23456789", b"11111111")
_SETTINGS = re.compile(rb"shell: |(?:with|env):$")
_LONGEST_HEADER = 200  # in lines


def grade_lines(lines: list[Line], odd: list[int]) -> list[Grade]:
    # Lines that differ only in digits other than zero are graded once. An HTTP 5xx is the exception.
    forms = [line.text.replace(b'" 5', b'"\n').translate(_NONZERO) for line in lines]
    known = {form: grade(line.text) for form, line in dict(zip(forms, lines, strict=True)).items()}
    grades = [known[form] for form in forms]
    for at in odd:
        index = bisect_right(lines, at, key=lambda line: line.start) - 1
        if lines[index].start == at:
            grades[index] = _hinted(grades[index])
    under_warning = False
    for index, (line, graded) in enumerate(zip(lines, grades, strict=True)):
        if line.red:
            grades[index] = _hinted(graded)
        # The source that a warning quotes may hold any word.
        if under_warning and graded.role is Role.DETAIL and not graded.is_error:
            grades[index] = Grade(Role.DETAIL)
        else:
            under_warning = graded.role is Role.WARNING
        if line.text == b"##[endgroup]":
            _grade_step_header(lines, grades, index)
    for line, graded in zip(lines, grades, strict=True):
        line.hidden |= graded.role is Role.BOOKKEEPING
    return grades


def _hinted(graded: Grade) -> Grade:
    """Return the grade of a line that is red or odd. Both mark a failure in any language."""
    if graded.role in (Role.ROUTINE, Role.BOOKKEEPING, Role.BLANK, Role.TOTALS):
        return graded
    return Grade(graded.role, max(graded.signal, signals.HINT))


def _grade_step_header(lines: list[Line], grades: list[Grade], end: int) -> None:
    """GitHub Actions opens each step with its script and its settings, in a group that ends at `end`."""
    settings = None
    for index in range(end - 1, max(end - _LONGEST_HEADER, -1), -1):
        text = lines[index].text
        if text.startswith(b"##[group]Run ") and settings:
            grades[index:settings] = [Grade(Role.COMMAND)] * (settings - index)
            grades[settings:end] = [Grade(Role.BOOKKEEPING)] * (end - settings)
        if text.startswith(b"##["):
            return
        if _SETTINGS.match(text):
            settings = index
        elif settings is None and text[:1].strip():
            return
