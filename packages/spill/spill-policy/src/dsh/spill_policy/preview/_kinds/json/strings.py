"""Text that long strings hold: the failures of a log, and the headings of a page in Markdown.

With its escaped newlines made real, the stored text can be read as a log or a document is.
"""

from collections.abc import Iterator

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, clues_in, genre_of
from dsh.spill_policy.preview._kinds.document import sections_of
from dsh.spill_policy.preview._kinds.document.outline import Outline
from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._pieces import Note
from dsh.spill_policy.text import clip_head, decode

_MOST_SHOWN = 8
_EXCERPT_BYTES = 600


def headings_in_strings(content: Content, max_bytes: int) -> Iterator[Note]:
    """Yield the headings that fit in about `max_bytes`, each with its offset."""
    if (sections := sections_of(_Unfolded(content))) is None:
        return
    title = Note(wording.HEADINGS, 1)
    for number in Outline(sections).headings(max_bytes):
        start, _, level, text = sections.headings[number]
        offset = sections.plain.stored(start)
        yield Note(wording.excerpt(offset, f"{'#' * level} {text}"), offset, under=title)


def failures_in_strings(content: Content, title: Note) -> Iterator[Note]:
    """Yield excerpts, as they are stored, of a log that is held in a string such as `stdout`."""
    unfolded = _Unfolded(content)
    if genre_of(unfolded) is Genre.DOCUMENT:
        return
    shown: list[int] = []
    for clue in sorted(clues_in(unfolded), key=lambda clue: (-clue.grade.signal, clue.count, clue.first)):
        # A lesser sign, such as the word `failed` in a row, is shown only if there is no error.
        if len(shown) >= (_MOST_SHOWN if clue.grade.is_error else bool(clue.grade.signal)):
            break
        low = max(clue.first - _EXCERPT_BYTES // 2, 0)
        above = unfolded.read(low, clue.first - low).rfind(b"\n")
        if above >= 0 and all(abs(clue.first - other) > _EXCERPT_BYTES // 2 for other in shown):
            shown.append(clue.first)
            start = low + above + 1
            text = decode(clip_head(content.read(start, _EXCERPT_BYTES + 3), _EXCERPT_BYTES))
            yield Note(
                wording.excerpt(start, text.partition("\n")[0].strip()), start, under=title, urgent=True
            )


class _Unfolded(Content):
    """The content with each escaped newline made a real one, and every offset unchanged."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content

    def _load(self, number: int) -> bytes:
        return self._content._load(number).replace(b"\\n", b" \n")
