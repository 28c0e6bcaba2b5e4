"""Logs and terminal output: the first line, the last, and between them the evidence of failure that fits.

`study` chooses which parts to read closely, `worth` ranks their lines, and `view` shows them.
"""

from collections.abc import Iterator, Sequence

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, clues_in, genre_of, has_failure
from dsh.spill_policy.preview._failures.weights import WEIGHTS
from dsh.spill_policy.preview._kinds.log.study import failed_steps, study
from dsh.spill_policy.preview._kinds.log.view import LogView
from dsh.spill_policy.preview._kinds.log.worth import grade_all, rank_lines
from dsh.spill_policy.preview._pieces import Quote, Reading


class LogKind:
    name = "log"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if genre_of(content) is Genre.LOG or has_failure(content):
            return _LogReading(content, max_bytes)
        return None


class _LogReading(Reading):
    def __init__(self, content: Content, max_bytes: int) -> None:
        super().__init__(content)
        clues = clues_in(content)
        steps = failed_steps(content, clues)
        lines = study(content, clues, steps, max_bytes)
        grades = grade_all(lines)
        worths = rank_lines(lines, grades, steps)
        self._view = LogView(content, lines, grades)
        showing = [
            pair for pair in zip(worths, lines, strict=True) if pair[1].text and not pair[1].overwritten
        ]
        self._ends = [Quote(line.start, line.end) for _, line in showing[-1:] + showing[:1]]
        self._ranked = sorted((pair for pair in showing if pair[0]), key=lambda pair: -pair[0])

    def pieces(self) -> Iterator[Quote]:
        for worth, line in self._ranked:
            yield Quote(line.start, line.end, alone=worth >= WEIGHTS.new_piece)

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        return self._ends or super().ends(max_bytes)
