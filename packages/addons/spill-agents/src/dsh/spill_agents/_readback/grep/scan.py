"""Goes through all the matches in one step, to mark their lines or to tally their text. It does no I/O."""

import time
from collections import Counter
from hashlib import blake2b
from typing import NamedTuple

from dsh.spill_agents._readback.artifact import count_newlines
from dsh.spill_agents._readback.grep.escapes import INNER_NEWLINE
from dsh.spill_agents._readback.grep.hits import WIDTH
from dsh.spill_agents._readback.grep.literals import fold_case
from dsh.spill_agents._readback.grep.matcher import Matcher
from dsh.spill_agents._readback.grep.pattern import Pattern
from dsh.spill_agents._readback.grep.steps import Step

VALUE_BYTES = 300
"""A longer value is tallied as its start and a hash."""

# Visible text never holds this byte.
_WORD = b"\x01"
_ALL_BUT_WORDS_AND_NEWLINES = bytes(set(range(256)) - set(_WORD + b"\n"))
_NEWLINE_TO_ZERO = bytes.maketrans(b"\n", b"\0")


class Found(NamedTuple):
    cursor: int
    """The stored offset from which the scan goes on."""
    in_line: bool
    """Whether `cursor` is inside the last line that matched."""
    done: bool
    """False if the time ran out before the end of the step."""
    line: int
    """How many lines after the one that the step's data starts in `flags` begins."""
    flags: bytes
    """A 1 for each line that matches, and a 0 for each that does not. The last zeros may be left out."""
    repeats: int
    """The matches in long lines, other than the first of each."""
    values: Counter[bytes]


def scan(pattern: Pattern, step: Step, cursor: int, seconds: float) -> Found:
    """Scan from offset `cursor`, for about `seconds` at most, but always past one match."""
    matcher = Matcher(pattern, step.data, step.start, last=step.last)
    start, end = matcher.bounds(step.own, cursor)
    deadline = time.perf_counter() + seconds
    flags, repeats, values = b"", 0, Counter[bytes]()
    if pattern.request.capture:
        at, done = _tally(matcher, pattern.regex.groups, start, end, deadline, values)
    elif by_words := _mark_by_words(pattern, matcher, start, end):
        (at, flags), done = by_words, True
    else:
        at, done, flags, repeats = _mark_lines(matcher, start, end, deadline)
    cursor = matcher.visible.stored_end(at) if at > start else cursor
    return Found(
        cursor,
        matcher.text[at - 1 : at] != b"\n",
        done,
        count_newlines(matcher.text, 0, start),
        flags,
        repeats,
        values,
    )


def _tally(
    matcher: Matcher, groups: int, start: int, end: int, deadline: float, values: Counter[bytes]
) -> tuple[int, bool]:
    found: list[bytes] = []
    at, done, first_group = start, True, min(groups, 1)
    for low, high, match in matcher.matches(start):
        if low >= end:
            break
        if at > start and time.perf_counter() > deadline:
            done = False
            break
        at = high if high > low else low + 1
        if high > low:
            # Indexing is several times faster than RE2's `group` and `groups`.
            value = match[first_group]
            if value is None:
                value = next((group for group in match.groups() if group is not None), match[0])
            if matcher.unescaped:
                value = value.replace(INNER_NEWLINE, rb"\n")
            if len(value) > VALUE_BYTES:
                value = value[:VALUE_BYTES] + blake2b(value, digest_size=8).digest()
            found.append(value)
    values.update(found)
    return at, done


def _mark_lines(matcher: Matcher, start: int, end: int, deadline: float) -> tuple[int, bool, bytes, int]:
    text, flags, repeats = matcher.text, bytearray(), 0
    at = line_end = start
    is_long = False
    matches = matcher.matches(start)
    while (match := next(matches, None)) and (low := match[0]) < end:
        if low < line_end and not is_long:
            # One match settles a short line.
            matches = matcher.matches(line_end)
            continue
        if flags and time.perf_counter() > deadline:
            return at, False, bytes(flags), repeats
        if low < line_end:
            repeats += 1
        else:
            flags += bytes(text.count(b"\n", line_end, low)) + b"\1"
            line_end = text.find(b"\n", low) + 1 or len(text)
            is_long = line_end - text.rfind(b"\n", 0, low) - 2 > WIDTH
        at = match[1] if is_long else line_end
        if is_long and match[1] == low:
            # A pattern that matches nothing would count once for each byte.
            at, is_long = line_end, False
    return at, True, bytes(flags), repeats


def _mark_by_words(pattern: Pattern, matcher: Matcher, start: int, end: int) -> tuple[int, bytes] | None:
    """Do `_mark_lines` for plain words, many times faster. Return `None` if it cannot be done this way."""
    if not pattern.whole_words or matcher.unescaped or start >= end:
        return None
    stop = matcher.text.find(b"\n", end - 1) + 1
    lines = matcher.text[start:stop]
    marks = fold_case(lines) if pattern.fold else lines
    if not stop or marks is None:
        return None
    for word in pattern.whole_words:
        marks = marks.replace(word, _WORD)
    marks = marks.translate(None, _ALL_BUT_WORDS_AND_NEWLINES)
    first_line = matcher.text.rfind(b"\n", 0, start) + 1
    if _WORD * 2 in marks and max(map(len, matcher.text[first_line:stop].split(b"\n"))) > WIDTH:
        return None
    return stop, marks.replace(_WORD + b"\n", b"Y").translate(_NEWLINE_TO_ZERO, _WORD).replace(b"Y", b"\1")
