"""Tells a log from source code, markup and prose, by a sample of its lines."""

import string
from enum import Enum, auto
from itertools import islice, pairwise

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures import patterns
from dsh.spill_policy.preview._failures.grading import DIGITS, Role
from dsh.spill_policy.preview._failures.scan import Clue, clues_in
from dsh.spill_policy.preview._failures.weights import WEIGHTS
from dsh.spill_policy.text import visible

_SAMPLES = 9
_SAMPLE_BYTES = 1536
_LINE_BYTES = 400
_END_LINES = 12
_FEW_STATES = 4
_QUOTE_BYTES = 8192
_MAX_REPORTS = 20
_LETTERS = string.ascii_letters.encode()


class Genre(Enum):
    LOG = auto()
    DOCUMENT = auto()
    MIXED = auto()
    """Partly like source or prose, or like them but of so few shapes that a program wrote it."""
    UNSURE = auto()


@once_per_content
def genre_of(content: Content) -> Genre:
    span = max(content.size - _SAMPLE_BYTES, 0)
    starts = sorted({span * number // (_SAMPLES - 1) for number in range(_SAMPLES)})
    samples = [content.read(start, _SAMPLE_BYTES) for start in starts]
    if content.line_count == 1 and _ends_lines_with_cr(samples[0]):
        return Genre.DOCUMENT
    if any(b"\x1b[" in sample or sample.replace(b"\r\n", b"").count(b"\r") > 2 for sample in samples):
        return Genre.LOG
    rows = samples[0].split(b"\n")
    for sample in samples[1:]:
        rows += sample.split(b"\n")[b"\n" in sample[:-1] :]
    lines = [line for row in rows if (line := visible(row[:_LINE_BYTES]).rstrip())]
    if not lines:
        return Genre.UNSURE
    if patterns.LOG_OPENING.match(lines[0]) or any(map(patterns.LOG_CLOSING.match, lines[-_END_LINES:])):
        return Genre.LOG
    unmarked = [line for line in lines if not (patterns.STAMP.match(line) or patterns.LOG_MARK.match(line))]
    marks, written = len(lines) - len(unmarked), sum(map(_is_source_or_prose, unmarked))
    # Compare the share of log lines with the share of source lines, since a log can quote source.
    if written >= WEIGHTS.document_share * len(lines) and marks < WEIGHTS.quoting_share * written:
        shapes = {line.translate(None, DIGITS) for line in lines}
        return Genre.MIXED if len(shapes) < WEIGHTS.generated_share * len(lines) else Genre.DOCUMENT
    repeats = sum(a == b and len(a) < _LINE_BYTES for a, b in pairwise(lines))
    if marks + repeats >= WEIGHTS.log_share * len(lines):
        return Genre.LOG
    return Genre.MIXED if written >= WEIGHTS.mixed_share * len(lines) else Genre.UNSURE


def has_failure(content: Content) -> bool:
    """Tell whether the text reports a failure. The more it looks like source or prose, the surer the sign."""
    genre, clues = genre_of(content), clues_in(content)
    if genre is Genre.DOCUMENT:
        return _has_crash(content, clues)
    least = WEIGHTS.summary if genre is Genre.MIXED else WEIGHTS.inability
    return any(
        clue.grade.role is Role.VERDICT or (clue.grade.signal >= least and not _is_source(clue.text))
        for clue in clues
    )


def _has_crash(content: Content, clues: list[Clue]) -> bool:
    """Look for an explicit error that is not quoted. A program that echoes SQL or sentences may crash too."""

    def stands_alone(clue: Clue) -> bool:
        start = max(clue.first - _QUOTE_BYTES, 0)
        return not patterns.QUOTING.search(content.read(start, clue.first - start))

    reports = (clue for clue in clues if patterns.CRASH.match(clue.text.rstrip()))
    return any(map(stands_alone, islice(reports, _MAX_REPORTS)))


def _ends_lines_with_cr(sample: bytes) -> bool:
    """The states of a redrawn line repeat their words. Lines that each end with CR alone do not."""
    words = [bytes(filter(_LETTERS.__contains__, visible(state))) for state in sample.split(b"\r")]
    return len(set(words)) > max(len(words) // 2, _FEW_STATES)


def _is_source_or_prose(line: bytes) -> bool:
    is_prose = len(line) >= WEIGHTS.prose_bytes and len(patterns.PROSE_WORD.findall(line)) >= 2
    return is_prose or _is_source(line)


def _is_source(line: bytes) -> bool:
    if prefix := patterns.LISTING_PREFIX.match(line):
        line = line[prefix.end() :]
    return bool(patterns.SOURCE.match(line.lstrip())) and not patterns.LOG_MARK.match(line)
