"""Finds each failure in a log's lines, and says what its cause is.

A test runner prints a heading that names the test, and some lines later the message that says why. Headings
all differ, so failures are grouped by their messages.
"""

import re
from typing import NamedTuple

from dsh.spill_policy.preview._failures import cause_of
from dsh.spill_policy.preview._failures.grading import Grade, Role
from dsh.spill_policy.preview._kinds.log.terminal import Line

# Where the message starts, after a file's name, a test's name or a logger's prefix.
_MESSAGE = re.compile(rb"(?<![\w.$])[\w.$]*(?:[Ee]rror|Exception|[Ww]arning)(?:\[\w+\]| [A-Z]+\d+)?: +\S")
_LOCATION = re.compile(rb"\s*\S+\.\w+(?::\d+|\(\d+,\d+\))[:\d]* ")
_WORDS = re.compile(rb"\w\w\W{1,8}\w\w")
_INNER_HEADING = re.compile(rb"\s*(?:Traceback|thread )")
_BODY_ROLES = (Role.PLAIN, Role.DETAIL, Role.FRAME, Role.BLANK)
_REACH = 80  # how many lines below its heading a cause may be

NO_CAUSE = b""
"""The cause of a heading with no message, such as a test's name in a list of those that failed."""


class Report(NamedTuple):
    """One occurrence of a failure."""

    cause: bytes
    message: int
    """The index of the line that says what went wrong."""
    lines: tuple[int, ...]
    """The indexes of its headings, if it has any, and then of its message."""
    signal: float


def find_reports(lines: list[Line], grades: list[Grade]) -> list[Report]:
    """Return the reports in order. Each line with a signal is in one."""
    headings: dict[int, list[int]] = {}
    for index, graded in enumerate(grades):
        if graded.signal and not lines[index].hidden:
            message = _message_below(lines, grades, index) if graded.role is Role.HEADING else index
            headings.setdefault(message, []).extend([] if message == index else [index])
    causes = {text: cause_in(text) for text in {lines[message].text for message in headings}}
    reports = []
    for message, above in sorted(headings.items()):
        text, graded = lines[message].text, grades[above[0] if above else message]
        is_name = not above and graded.role is Role.HEADING and not _MESSAGE.search(text)
        if not above and graded.is_error and text[:1].isspace():
            above = _outer_line(lines, message)
        reports.append(
            Report(NO_CAUSE if is_name else causes[text], message, (*above, message), graded.signal)
        )
    return reports


def cause_in(text: bytes) -> bytes:
    """Return what a line says went wrong, without its place, ids and numbers."""
    if message := _MESSAGE.search(text):
        return cause_of(text[message.start() :])
    return cause_of(text[location.end() :] if (location := _LOCATION.match(text)) else text)


def wording_of(report: Report, lines: list[Line]) -> tuple[bytes, ...]:
    """Return what sets a report apart from others of its cause: the test, or the place in a file."""
    texts = (lines[index].text for index in report.lines)
    return tuple(text if len(report.lines) > 1 or _LOCATION.match(text) else cause_of(text) for text in texts)


def _outer_line(lines: list[Line], inner: int) -> list[int]:
    """Return the nearest line above that is not indented, if there is one: it names the file or the suite."""
    for index in range(inner - 1, max(inner - _REACH, -1), -1):
        if lines[index].end != lines[index + 1].start or not lines[index].text:
            break
        if not lines[index].text[:1].isspace():
            return [index]
    return []


def _message_below(lines: list[Line], grades: list[Grade], heading: int) -> int:
    """Return the first error under a heading, or else the likeliest line, or else the heading itself."""
    if _MESSAGE.search(lines[heading].text):
        return heading
    best, signal = heading, -1.0
    for index in range(heading + 1, min(heading + _REACH, len(lines))):
        line, graded = lines[index], grades[index]
        if graded.role is Role.HEADING and _INNER_HEADING.match(line.text):
            continue
        if graded.role not in _BODY_ROLES or line.start != lines[index - 1].end or line.hidden:
            break
        if graded.is_error:
            return index
        if graded.signal > signal and graded.role is not Role.FRAME and _WORDS.search(line.text):
            best, signal = index, graded.signal
    return best
