"""Logs and terminal output: the first line, the last, and between them the evidence of failure that fits.

1. `steps` finds which step of a CI job failed, and `odd` finds the lines that break a pattern.
2. `excerpts` reads the lines around those and around the failures, as a `terminal` would show them.
3. `context` grades those lines, `reports` finds the cause of each failure, and `counts` counts them.
4. `ranking` says what each line is worth, `order` offers the lines to the composer, and `view` shows them.
"""

from collections.abc import Sequence

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, clues_in, genre_of, has_failure
from dsh.spill_policy.preview._kinds.log.context import grade_lines
from dsh.spill_policy.preview._kinds.log.excerpts import read_excerpts
from dsh.spill_policy.preview._kinds.log.odd import odd_lines
from dsh.spill_policy.preview._kinds.log.order import offer
from dsh.spill_policy.preview._kinds.log.steps import failed_steps
from dsh.spill_policy.preview._kinds.log.view import LogView
from dsh.spill_policy.preview._pieces import Piece, Quote, Reading

_LONGEST_MATCH = 480  # of a longer line, only the part around a match of the intent is quoted


class LogKind:
    name = "log"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        genre = genre_of(content)
        if genre is Genre.LOG or has_failure(content) or (genre is Genre.UNSURE and odd_lines(content)):
            return _LogReading(content, max_bytes)
        return None


class _LogReading(Reading):
    unit = "line"

    def __init__(self, content: Content, max_bytes: int) -> None:
        clues, odd = clues_in(content), odd_lines(content)
        steps = failed_steps(content, clues)
        lines = read_excerpts(content, clues, odd, steps, max_bytes)
        grades = grade_lines(lines, odd)
        super().__init__(content, offer(content, lines, grades, steps, max_bytes))
        self._view = LogView(content, lines, grades)
        showing = [line for line in lines if line.text and not line.hidden]
        self._ends = [Quote(line.start, line.end) for line in showing[:1] + showing[-1:]]

    def around(self, offset: int) -> Sequence[Piece]:
        low = max(offset - _LONGEST_MATCH, 0)
        data = self.content.read(low, offset + _LONGEST_MATCH - low)
        start, end = data.rfind(b"\n", 0, offset - low) + 1, data.find(b"\n", offset - low) + 1 or len(data)
        return [Quote(low + start, low + end)] if end - start < _LONGEST_MATCH else super().around(offset)

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        return self._ends or super().ends(max_bytes)
