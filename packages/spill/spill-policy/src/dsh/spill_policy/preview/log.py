"""Logs and terminal output: the two ends, and between them the evidence that fits."""

from bisect import bisect_left
from itertools import accumulate, pairwise

from dsh.spill_policy._wording import gap
from dsh.spill_policy.preview import patterns, phrases
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import Preview
from dsh.spill_policy.preview.grading import DIGITS, Grade
from dsh.spill_policy.preview.head_tail import head_tail
from dsh.spill_policy.preview.scan import Clue
from dsh.spill_policy.preview.study import failed_steps, study
from dsh.spill_policy.preview.terminal import Line
from dsh.spill_policy.preview.weights import WEIGHTS
from dsh.spill_policy.preview.worth import appraise, grade_all

_MIN_FOLD = 3
_MOST_SAVED = 100  # by a line that closes a gap, and so does away with its marker
_FREE_LINK = 16  # less than any marker costs
_STRIDE = 128 * 1024


class LogDraft:
    def __init__(self, content: Content, clues: list[Clue], max_budget: int) -> None:
        self._content = content
        steps = failed_steps(content, clues)
        lines = study(content, clues, steps, max_budget)
        grades = grade_all(lines)
        worths = appraise(lines, grades, steps)
        _drop_stamps(lines, grades)
        # An empty line at each end, so that every gap lies between two lines.
        self._lines = [
            Line(0, 0, 0, True, True, b"", b"", 0),
            *lines,
            Line(content.line_count + 1, content.size, content.size, True, True, b"", b"", 0),
        ]
        self._worths = [0, *worths, 0]
        showing = [index for index, line in enumerate(self._lines) if line.text and not line.overwritten]
        self._ends = showing[-1:] + showing[:1]
        self._order = sorted((at for at in showing if self._worths[at]), key=lambda at: -self._worths[at])
        self._shown = [line.stamp + line.text + (b"\n" if line.closes else b"") for line in self._lines]
        self._shown[0] = self._shown[-1] = b""
        self._sizes = [0, *accumulate(map(len, self._shown))]
        pairs = list(pairwise(self._lines))
        # Two lines have equal entries in these if nothing between them is unread, or unlike them.
        self._stretches = [0, *accumulate(b.overwritten or not _adjacent(a, b) for a, b in pairs)]
        # A digit can be all that tells a failure from its neighbours.
        turns = (a != b for a, b in pairwise([0, *(judged.signal for judged in grades), 0]))
        breaks = (turn or not self._alike(*pair) for turn, pair in zip(turns, pairs, strict=True))
        self._runs = [0, *accumulate(breaks)]

    def __call__(self, budget: int) -> Preview:
        chosen = self._choose(budget)
        if not chosen:
            return head_tail(self._content, budget)
        parts, shown = [], 0
        for above, below in pairwise(chosen):
            marker = self._marker(above, below)
            parts.append(marker)
            start = below if marker else above + 1
            parts += self._shown[start : below + 1]
            shown += sum(line.stored for line in self._lines[start : below + 1])
        return Preview(b"".join(parts).decode(), shown)

    def _choose(self, budget: int) -> list[int]:
        """Return the indexes of the lines to show, or none if the first and last do not fit."""
        chosen = [0, len(self._lines) - 1]
        room = budget - self._link(*chosen)
        for rank, index in enumerate(self._ends + self._order):
            at = bisect_left(chosen, index)
            above, below = chosen[at - 1], chosen[at]
            if below == index:
                continue
            required, size = rank < len(self._ends), self._sizes[index + 1] - self._sizes[index]
            if not required and size > room + _MOST_SAVED:
                continue
            links = self._link(above, index) + self._link(index, below) - self._link(above, below)
            if size + links > room:
                if required:
                    return []
            elif required or links < _FREE_LINK or self._worths[index] >= WEIGHTS.new_piece:
                chosen.insert(at, index)
                room -= size + links
        return chosen if self._ends else []

    def _link(self, above: int, below: int) -> int:
        """Return the cost of what stands between two chosen lines."""
        return len(self._marker(above, below)) or self._sizes[below] - self._sizes[above + 1]

    def _marker(self, above: int, below: int) -> bytes:
        """Return the marker for a gap, or nothing if the lines themselves cost no more."""
        a, b = self._lines[above], self._lines[below]
        if below == above + 1 and _adjacent(a, b):
            return b""
        first, last = a.number + a.closes, b.number - b.opens
        marker = gap(first, last, None if a.closes and b.opens else (a.end, b.start))
        # The last line of the gap is the one before `b`, unless that is unread.
        end = below - _adjacent(self._lines[below - 1], b)
        if last - first + 1 >= _MIN_FOLD and self._runs[above] == self._runs[end]:
            marker += phrases.repeats(last - first + 1)
        between = self._sizes[below] - self._sizes[above + 1]
        if self._stretches[above] == self._stretches[below] and between <= len(marker):
            return b""
        return (b"" if a.closes else b"\n") + marker.encode() + b"\n"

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
        shape = self._content.read(a.start, a.end - a.start).translate(None, DIGITS)
        expected, phase = shape * (_STRIDE // len(shape) + 2), 0
        for start in range(a.end, b.start, _STRIDE):
            data = self._content.read(start, min(_STRIDE, b.start - start)).translate(None, DIGITS)
            if not expected.startswith(data, phase):
                return False
            phase = (phase + len(data)) % len(shape)
        return True


def _drop_stamps(lines: list[Line], grades: list[Grade]) -> None:
    """If timestamps crowd the text, keep only those of the first line, the last line and the failures."""
    stamps, texts = sum(len(line.stamp) for line in lines), sum(len(line.text) for line in lines)
    if stamps > WEIGHTS.stamp_share * (stamps + texts):
        for line, judged in zip(lines[1:-1], grades[1:-1], strict=True):
            if judged.signal < WEIGHTS.grave_word or patterns.RUNNER_STAMP.match(line.stamp):
                line.stored -= len(line.stamp)
                line.stamp = b""


def _adjacent(a: Line, b: Line) -> bool:
    # The states that a line had before its last redraw leave no gap.
    return a.end == b.start or (a.closes and b.opens and a.number + 1 == b.number)
