"""Tells a log from source code, markup and prose, by a sample of its lines."""

import string
from enum import Enum, auto
from itertools import islice, pairwise

from dsh.spill_policy.preview import patterns
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview.grading import DIGITS, Role
from dsh.spill_policy.preview.scan import Clue
from dsh.spill_policy.preview.terminal import visible
from dsh.spill_policy.preview.weights import WEIGHTS

_SAMPLES = 9
_SAMPLE_BYTES = 1536
_LINE_BYTES = 400
_END_LINES = 12
_FEW_STATES = 4
_QUOTE_BYTES = 8192
_MAX_REPORTS = 20
_LETTERS = string.ascii_letters.encode()


class Kind(Enum):
    LOG = auto()
    DOCUMENT = auto()
    MIXED = auto()
    """Partly like source or prose, or like them but of so few shapes that a program wrote it."""
    UNSURE = auto()


def classify(content: Content) -> Kind:
    span = max(content.size - _SAMPLE_BYTES, 0)
    starts = sorted({span * number // (_SAMPLES - 1) for number in range(_SAMPLES)})
    samples = [content.read(start, _SAMPLE_BYTES) for start in starts]
    if content.line_count == 1 and _ends_lines_with_cr(samples[0]):
        return Kind.DOCUMENT
    if any(b"\x1b[" in sample or sample.replace(b"\r\n", b"").count(b"\r") > 2 for sample in samples):
        return Kind.LOG
    rows = samples[0].split(b"\n")
    for sample in samples[1:]:
        rows += sample.split(b"\n")[b"\n" in sample[:-1] :]
    lines = [line for row in rows if (line := visible(row[:_LINE_BYTES]).rstrip())]
    if not lines:
        return Kind.UNSURE
    if patterns.LOG_OPENING.match(lines[0]) or any(map(patterns.LOG_CLOSING.match, lines[-_END_LINES:])):
        return Kind.LOG
    unmarked = [line for line in lines if not (patterns.STAMP.match(line) or patterns.LOG_MARK.match(line))]
    marks, written = len(lines) - len(unmarked), sum(map(_is_written, unmarked))
    # A compiler quotes source, and a manual quotes output, so it is a matter of proportion.
    if written >= WEIGHTS.document_share * len(lines) and marks < WEIGHTS.quoting_share * written:
        shapes = {line.translate(None, DIGITS) for line in lines}
        return Kind.MIXED if len(shapes) < WEIGHTS.generated_share * len(lines) else Kind.DOCUMENT
    repeats = sum(a == b and len(a) < _LINE_BYTES for a, b in pairwise(lines))
    if marks + repeats >= WEIGHTS.log_share * len(lines):
        return Kind.LOG
    return Kind.MIXED if written >= WEIGHTS.mixed_share * len(lines) else Kind.UNSURE


def tells_of_failure(kind: Kind, clues: list[Clue]) -> bool:
    """Tell whether the clues report a failure. Where the text looks written, they must be plain."""
    least = WEIGHTS.summary if kind is Kind.MIXED else WEIGHTS.inability
    return any(
        clue.grade.role is Role.VERDICT or (clue.grade.signal >= least and not _is_source(clue.text))
        for clue in clues
    )


def reports_a_crash(content: Content, clues: list[Clue]) -> bool:
    """Tell whether text that looks written is a program's, which may echo SQL or talk in sentences."""

    def stands_alone(clue: Clue) -> bool:
        start = max(clue.first - _QUOTE_BYTES, 0)
        return not patterns.QUOTING.search(content.read(start, clue.first - start))

    reports = (clue for clue in clues if patterns.CRASH.match(clue.text.rstrip()))
    return any(map(stands_alone, islice(reports, _MAX_REPORTS)))


def _ends_lines_with_cr(sample: bytes) -> bool:
    """The states of a redrawn line repeat their words. Lines that each end with CR alone do not."""
    words = [bytes(filter(_LETTERS.__contains__, visible(state))) for state in sample.split(b"\r")]
    return len(set(words)) > max(len(words) // 2, _FEW_STATES)


def _is_written(line: bytes) -> bool:
    is_prose = len(line) >= WEIGHTS.prose_bytes and len(patterns.PROSE_WORD.findall(line)) >= 2
    return is_prose or _is_source(line)


def _is_source(line: bytes) -> bool:
    if prefix := patterns.LISTING_PREFIX.match(line):
        line = line[prefix.end() :]
    return bool(patterns.SOURCE.match(line.lstrip())) and not patterns.LOG_MARK.match(line)
