"""Tells a log from source code, markup and prose, by a sample of its lines."""

from enum import Enum, auto
from itertools import pairwise

from dsh.spill_policy._preview import tuning
from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.terminal import visible

_SAMPLES = 9
_SAMPLE_BYTES = 2048
_LINE_BYTES = 400
_END_LINES = 4


class Kind(Enum):
    LOG = auto()
    DOCUMENT = auto()
    UNSURE = auto()
    """Neither shows: it is a log if it tells of a failure."""


def classify(content: Content) -> Kind:
    span = max(content.size - _SAMPLE_BYTES, 0)
    starts = sorted({span * number // (_SAMPLES - 1) for number in range(_SAMPLES)})
    samples = [content.read(start, _SAMPLE_BYTES) for start in starts]
    if any(b"\x1b[" in sample or b"\r" in sample.replace(b"\r\n", b"")[:-1] for sample in samples):
        return Kind.LOG
    rows = samples[0].split(b"\n")
    for sample in samples[1:]:
        rows += sample.split(b"\n")[b"\n" in sample[:-1] :]
    lines = [line for row in rows if (line := visible(row[:_LINE_BYTES]).rstrip())]
    if not lines:
        return Kind.UNSURE
    if any(map(tuning.LOG_OPENING.match, lines[:1])) or any(
        map(tuning.LOG_CLOSING.match, lines[-_END_LINES:])
    ):
        return Kind.LOG
    marks = sum(bool(tuning.STAMP.match(line) or tuning.LOG_MARK.match(line)) for line in lines)
    written = sum(map(_is_written, lines))
    weights = tuning.WEIGHTS
    if written >= weights.document_share * len(lines):
        # A compiler quotes source, and a manual quotes output.
        return Kind.LOG if marks >= weights.quoting_share * written else Kind.DOCUMENT
    repeats = sum(a == b for a, b in pairwise(lines)) if b"\n" in samples[0] else 0
    return Kind.LOG if marks + repeats >= weights.log_share * len(lines) else Kind.UNSURE


def _is_written(line: bytes) -> bool:
    if prefix := tuning.LISTING_PREFIX.match(line):
        line = line[prefix.end() :]
    return bool(tuning.SOURCE.match(line.lstrip())) or len(tuning.PROSE_WORD.findall(line)) >= 2
