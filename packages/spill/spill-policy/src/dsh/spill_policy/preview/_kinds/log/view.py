"""Shows a log's lines as a terminal would, without crowding timestamps, and says when a gap only repeats."""

import re
from itertools import accumulate, pairwise

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.grading import DIGITS, Grade
from dsh.spill_policy.preview._kinds.log import weights
from dsh.spill_policy.preview._kinds.log.terminal import Line, final_states
from dsh.spill_policy.preview._view import Span, View

# GitHub Actions and Azure stamp every line, so even a failure's stamp says little.
_RUNNER_STAMP = re.compile(rb"[\dT:-]{19}\.\d{7}Z")
_MIN_FOLD = 3
_STRIDE = 128 * 1024


class LogView(View):
    """The view of the lines that were read closely. Any other range is cleaned when it is shown."""

    def __init__(self, content: Content, lines: list[Line], grades: list[Grade]) -> None:
        super().__init__(content)
        _drop_stamps(lines, grades)
        # An empty line at each end, as the layout has.
        self._lines = [
            Line(0, 0, 0, True, True, b"", b"", 0),
            *lines,
            Line(content.line_count + 1, content.size, content.size, True, True, b"", b"", 0),
        ]
        self._starting_at = {line.start: index for index, line in enumerate(self._lines) if index}
        self._ending_at = {line.end: index for index, line in enumerate(self._lines[:-1])}
        self._texts = [b"", *(line.stamp + line.text + b"\n" * line.closes for line in lines), b""]
        self._sizes = [0, *accumulate(map(len, self._texts))]
        self._stored = [0, *accumulate(line.stored for line in self._lines)]
        pairs = list(pairwise(self._lines))
        # Two lines have equal entries here if all the lines between them were read and still show.
        self._stretches = [0, *accumulate(b.hidden or not _adjacent(a, b) for a, b in pairs)]
        # Two lines have equal entries here if all the lines between them are alike. A failure ends a run,
        # since a digit can be all that tells it from its neighbours.
        turns = (a != b for a, b in pairwise([0, *(graded.signal for graded in grades), 0]))
        breaks = (turn or not self._alike(*pair) for turn, pair in zip(turns, pairs, strict=True))
        self._runs = [0, *accumulate(breaks)]

    def show(self, start: int, end: int) -> Span:
        first, last = self._starting_at.get(start), self._ending_at.get(end)
        if first is None or last is None or self._stretches[first] != self._stretches[last]:
            return super().show(start, end)._replace(text=final_states(self.content.read(start, end - start)))
        a, b = self._lines[first], self._lines[last]
        return Span(start, end, *self._joined(first, last + 1), a.number, b.number, a.opens, b.closes)

    def between(self, above: Span, below: Span, max_bytes: int) -> tuple[bytes, int] | None:
        first, last = self._ending_at.get(above.end), self._starting_at.get(below.start)
        if first is None or last is None:
            return super().between(above, below, max_bytes)
        if last == first + 1 and _adjacent(self._lines[first], self._lines[last]):
            return b"", 0
        if (
            self._stretches[first] != self._stretches[last]
            or self._sizes[last] - self._sizes[first + 1] > max_bytes
        ):
            return None
        return self._joined(first + 1, last)

    def remark(self, above: Span, below: Span) -> str:
        first, last = self._ending_at.get(above.end), self._starting_at.get(below.start)
        count = below.first_line - below.opens - above.last_line - above.closes + 1
        if first is None or last is None or count < _MIN_FOLD:
            return ""
        # The gap's last line is the one before `below`, unless that was not read.
        last -= _adjacent(self._lines[last - 1], self._lines[last])
        return _wording.repeats(count) if self._runs[first] == self._runs[last] else ""

    def _joined(self, start: int, stop: int) -> tuple[bytes, int]:
        """Return the text of a range of lines, and how many stored bytes it stands for."""
        return b"".join(self._texts[start:stop]), self._stored[stop] - self._stored[start]

    def _alike(self, a: Line, b: Line) -> bool:
        """Tell whether two lines, and all that is unread between them, differ only in their digits."""
        if not (a.text and a.opens and a.closes and b.opens and b.closes):
            return False
        if a.text.translate(None, DIGITS) != b.text.translate(None, DIGITS):
            return False
        if _adjacent(a, b):
            return True
        if a.end - a.start > _STRIDE:
            return False
        shape = self.content.read(a.start, a.end - a.start).translate(None, DIGITS)
        expected, phase = shape * (_STRIDE // len(shape) + 2), 0
        for start in range(a.end, b.start, _STRIDE):
            data = self.content.read(start, min(_STRIDE, b.start - start)).translate(None, DIGITS)
            if not expected.startswith(data, phase):
                return False
            phase = (phase + len(data)) % len(shape)
        return True


def _drop_stamps(lines: list[Line], grades: list[Grade]) -> None:
    """If timestamps crowd the text, keep only those of the first line, the last line and the failures."""
    stamps, texts = sum(len(line.stamp) for line in lines), sum(len(line.text) for line in lines)
    if stamps > weights.STAMP_SHARE * (stamps + texts):
        for line, graded in zip(lines[1:-1], grades[1:-1], strict=True):
            if graded.signal < signals.WORD or _RUNNER_STAMP.match(line.stamp):
                line.stored -= len(line.stamp)
                line.stamp = b""


def _adjacent(a: Line, b: Line) -> bool:
    # The states that a line had before its last redraw leave no gap.
    return a.end == b.start or (a.closes and b.opens and a.number + 1 == b.number)
