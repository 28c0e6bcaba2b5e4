"""Failures inside JSON, which an outline alone would hide."""

from dsh.spill_policy._preview import frame, phrases
from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.kind import Kind, classify
from dsh.spill_policy._preview.patterns import FAILED_RECORD
from dsh.spill_policy._preview.rows import whole_rows
from dsh.spill_policy._preview.scan import Clue, scan
from dsh.spill_policy._preview.weights import WEIGHTS
from dsh.spill_policy.text import clip_head, decode

_MOST = 8
_EXCERPT_BYTES = 600


def failed_records(content: Content) -> list[str]:
    """Return the JSON Lines that say they are failures, as in a structured log.

    Raise `ValueError` if one is not JSON: the program crashed, and the content is better read as a log.
    """
    found: dict[int, str] = {}
    for clue in _best(content)[: 4 * _MOST]:
        start, line = whole_rows(content, clue.first, clue.first)
        if not line.lstrip(b"\xef\xbb\xbf \t").startswith((b"{", b"[", b'"')):
            raise ValueError("a line is not JSON")
        if FAILED_RECORD.search(line):
            found[start] = phrases.json_failure(
                content.line_at(start), frame.shorten(decode(line).strip(), _EXCERPT_BYTES)
            )
    return list(found.values())[:_MOST]


def failures_in_strings(content: Content) -> list[str]:
    """Return excerpts, as they are stored, of a log that is held in a string such as `stdout`."""
    unfolded = _Unfolded(content)
    if classify(unfolded) is Kind.DOCUMENT:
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
            found[clue.first] = phrases.json_excerpt(start, excerpt.partition("\n")[0].strip())
    return list(found.values())


def _best(content: Content) -> list[Clue]:
    return sorted(scan(content), key=lambda clue: (-clue.grade.signal, clue.count, clue.first))


class _Unfolded(Content):
    """The content with each escaped newline made a real one, and every offset unchanged."""

    def __init__(self, content: Content) -> None:
        self._content = content

    def _block(self, number: int) -> bytes:
        return self._content._block(number).replace(b"\\n", b" \n")

    def text(self) -> str:
        return decode(b"".join(self.blocks()))
