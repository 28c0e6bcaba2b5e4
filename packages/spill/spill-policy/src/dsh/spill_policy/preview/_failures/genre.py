"""Tells a program's output from source code, markup and prose, by a sample of its lines."""

import re
from enum import Enum, auto
from itertools import islice, pairwise

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures import genre_patterns as patterns
from dsh.spill_policy.preview._failures import weights
from dsh.spill_policy.preview._failures.grading import DIGITS, Role
from dsh.spill_policy.preview._failures.patterns import INABILITY, STAMP
from dsh.spill_policy.preview._failures.scan import Clue, clues_in
from dsh.spill_policy.preview._numbering import is_numbered, without_numbers
from dsh.spill_policy.text import visible

# Shares of the sampled lines.
_LOG_SHARE = 0.04  # with this many marks of a running program, the text is a log
_DOCUMENT_SHARE = 0.3  # with this much source or prose, it is a document ...
_QUOTING_SHARE = 0.3  # ... unless it has this many marks for each such line: a log can quote source
_GENERATED_SHARE = 0.25  # ... or fewer distinct lines than this: then a program wrote it
_MIXED_SHARE = 0.1  # with this much source or prose, a mere failure word is no failure

_SAMPLES = 9
_SAMPLE_BYTES = 1536
_SAMPLE_LINES = 40
_LINE_BYTES = 400
_END_LINES = 12
_SENTENCE_BYTES = 45  # a shorter sentence may be a message
_QUOTE_BYTES = 8192  # how far above an error the opening of a quotation is looked for
_MOST_CRASHES = 20
_REDRAW = re.compile(rb"\r(?!\r*\n)")


class Genre(Enum):
    LOG = auto()
    DOCUMENT = auto()
    MIXED = auto()
    """Partly like source or prose, or like them but so repetitive that a program wrote it."""
    UNSURE = auto()


@once_per_content
def genre_of(content: Content) -> Genre:
    span = max(content.size - _SAMPLE_BYTES, 0)
    starts = sorted({span * number // (_SAMPLES - 1) for number in range(_SAMPLES)})
    samples = [content.read(start, _SAMPLE_BYTES) for start in starts]
    if patterns.HISTORY.match(b"\n".join(map(visible, samples[0].split(b"\n", 3)[:3]))):
        return Genre.DOCUMENT
    if any(b"\x1b[" in sample or len(_REDRAW.findall(sample)) > 2 for sample in samples):
        return Genre.LOG
    rows = samples[0].split(b"\n")[:_SAMPLE_LINES]
    for sample in samples[1:]:
        rows += sample.split(b"\n")[b"\n" in sample[:-1] :][-_SAMPLE_LINES:]
    if is_numbered(rows):
        rows = without_numbers(rows)
    lines = [line for row in rows if (line := visible(row[:_LINE_BYTES]).rstrip())]
    if not lines:
        return Genre.UNSURE
    if patterns.LOG_OPENING.match(lines[0]) or any(map(patterns.LOG_CLOSING.match, lines[-_END_LINES:])):
        return Genre.LOG
    # Lines that differ only in their digits are of one sort, so only one of them is looked at.
    shapes = {line.translate(None, DIGITS): line for line in lines}
    sorts = {shape: _sort_of(line) for shape, line in shapes.items()}
    found = [sorts[line.translate(None, DIGITS)] for line in lines]
    marks, written = found.count(Genre.LOG), found.count(Genre.DOCUMENT)
    if written >= _DOCUMENT_SHARE * len(lines) and marks < _QUOTING_SHARE * written:
        return Genre.MIXED if len(shapes) < _GENERATED_SHARE * len(lines) else Genre.DOCUMENT
    repeats = sum(a == b and len(a) < _LINE_BYTES for a, b in pairwise(lines))
    if marks + repeats >= _LOG_SHARE * len(lines):
        return Genre.LOG
    return Genre.MIXED if written >= _MIXED_SHARE * len(lines) else Genre.UNSURE


def has_failure(content: Content) -> bool:
    """Tell whether the text reports a failure. The more it looks like source or prose, the surer the sign."""
    genre, clues = genre_of(content), clues_in(content)
    if genre is Genre.DOCUMENT:
        return _has_crash(content, clues)

    def is_failure(clue: Clue) -> bool:
        if genre is Genre.MIXED:
            return clue.grade.is_error
        return clue.grade.signal >= weights.WORD or INABILITY.search(clue.text.lower()) is not None

    return any(
        clue.grade.role is Role.VERDICT or (is_failure(clue) and not _is_source(clue.text)) for clue in clues
    )


def _has_crash(content: Content, clues: list[Clue]) -> bool:
    """Look for an explicit error that is not quoted. A program that echoes SQL or sentences may crash too."""

    def is_quoted(clue: Clue) -> bool:
        start = max(clue.first - _QUOTE_BYTES, 0)
        return patterns.QUOTING.search(content.read(start, clue.first - start)) is not None

    crashes = (clue for clue in clues if patterns.CRASH.match(clue.text.rstrip()))
    return not all(map(is_quoted, islice(crashes, _MOST_CRASHES)))


def _sort_of(line: bytes) -> Genre:
    if STAMP.match(line) or patterns.LOG_MARK.match(line):
        return Genre.LOG
    is_prose = len(line) >= _SENTENCE_BYTES and len(patterns.PROSE_WORD.findall(line)) >= 2
    return Genre.DOCUMENT if is_prose or _is_source(line) else Genre.UNSURE


def _is_source(line: bytes) -> bool:
    if path := patterns.SEARCH_HIT.match(line):
        line = line[path.end() :]
    [line] = without_numbers([line])
    return bool(patterns.SOURCE.match(line.lstrip())) and not patterns.LOG_MARK.match(line)
