"""Failures inside JSON, which an outline alone would hide."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures.genre import Genre, genre_of
from dsh.spill_policy.preview._failures.grading import DIGITS
from dsh.spill_policy.preview._failures.scan import Clue, clues_in, whole_lines
from dsh.spill_policy.preview._failures.weights import WEIGHTS
from dsh.spill_policy.preview._kinds.rows import whole_rows
from dsh.spill_policy.text import clip_head, decode

_MOST = 8
_MOST_FOUND = 1000
_EXCERPT_BYTES = 600
_KEYS_WITHIN = 64 * 1024
_MOST_KEYS = 3

# How a record of a structured log, or of a test runner's JSON stream, reports a failure.
_LEVEL_KEY = rb"(?i:[\w.@]{0,8}level(?:name)?|lvl|severity|status|outcome|result|action|event)"
_BAD_LEVEL = rb'(?i:"(?:err|fatal|crit|panic|fail)|(?:(?<=level":)|(?<=level": ))[56]0\b)'  # Pino has numbers
_FAILED = re.compile(
    rb'"%s": ?%s' % (_LEVEL_KEY, _BAD_LEVEL)
    + rb'|"(?:error|exception)": ?(?:"[^"]|\{")'
    + rb'|"(?:log|msg|message)": ?"(?:(?i:panic|fatal|error):|Traceback)'
)


def failed_records(content: Content) -> tuple[list[str], int]:
    """Return the best few JSON Lines that say they are failures, and how many were found in all.

    Raise `ValueError` if a line is not JSON: the program crashed, and the content is better read as a log.
    """
    shapes: dict[int, bytes] = {}
    clues = sorted(_best(content), key=lambda clue: not _FAILED.search(clue.text))
    for clue in clues[: 4 * _MOST]:
        start, line = whole_rows(content, clue.first, clue.first)
        if not line.lstrip(b"\xef\xbb\xbf \t").startswith((b"{", b"[", b'"')):
            raise ValueError("a line is not JSON")
        if _FAILED.search(line):
            shapes[start] = _shape(line)
    shapes.update(islice(_by_level(content), _MOST_FOUND))
    # The first of each kind, rarest first, and then the others in order.
    counts = Counter(shapes.values())
    firsts = {shapes[start]: start for start in sorted(shapes, reverse=True)}
    best = sorted(shapes, key=lambda start: (firsts[shapes[start]] != start, counts[shapes[start]], start))
    return [_show(content, start) for start in best[:_MOST]], len(shapes)


def _by_level(content: Content) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and the shape of each line whose level is a failure's.

    The scan for logs knows only some of the levels, and is led astray by failure words in messages. One
    pass for each key that the first records use is exact, and as cheap.
    """
    keys = dict.fromkeys(re.findall(rb'"(%s)":' % _LEVEL_KEY, content.read(0, _KEYS_WITHIN)))
    # A quote is too common to open a pattern with.
    names = map(re.escape, islice(keys, _MOST_KEYS))
    needles = [re.compile(rb'%s(?<="%s)": ?%s' % (name, name, _BAD_LEVEL)) for name in names]
    for offset, block in whole_lines(content) if needles else ():
        for at in (match.start() for needle in needles for match in needle.finditer(block)):
            start = block.rfind(b"\n", 0, at) + 1
            shape = _shape(block[start : at + _EXCERPT_BYTES])
            yield offset + start if start else whole_rows(content, offset + at, offset + at)[0], shape


def _shape(data: bytes) -> bytes:
    return data[:_EXCERPT_BYTES].partition(b"\n")[0].translate(None, DIGITS)


def _show(content: Content, start: int) -> str:
    line = content.read(start, _EXCERPT_BYTES + 4).partition(b"\n")[0]
    return _wording.json_failure(
        content.line_at(start), _wording.shorten(decode(line), _EXCERPT_BYTES).strip()
    )


def failures_in_strings(content: Content) -> list[str]:
    """Return excerpts, as they are stored, of a log that is held in a string such as `stdout`."""
    unfolded = _Unfolded(content)
    if genre_of(unfolded) is Genre.DOCUMENT:
        return []
    found: dict[int, str] = {}
    for clue in _best(unfolded):
        if clue.grade.signal < WEIGHTS.summary or len(found) == _MOST:
            break
        low = max(clue.first - _EXCERPT_BYTES // 2, 0)
        above = unfolded.read(low, clue.first - low).rfind(b"\n")
        if above >= 0 and all(abs(clue.first - other) > _EXCERPT_BYTES // 2 for other in found):
            start = low + above + 1
            excerpt = decode(clip_head(content.read(start, _EXCERPT_BYTES + 3), _EXCERPT_BYTES))
            found[clue.first] = _wording.json_excerpt(start, excerpt.partition("\n")[0].strip())
    return list(found.values())


def _best(content: Content) -> list[Clue]:
    return sorted(clues_in(content), key=lambda clue: (-clue.grade.signal, clue.count, clue.first))


class _Unfolded(Content):
    """The content with each escaped newline made a real one, and every offset unchanged."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content

    def _load(self, number: int) -> bytes:
        return self._content._load(number).replace(b"\\n", b" \n")
