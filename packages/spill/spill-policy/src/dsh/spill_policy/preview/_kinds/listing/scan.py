"""Reads a listing into runs, and keeps the lines that are no part of it."""

from bisect import bisect_right
from collections.abc import Iterator

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.listing.forms import Form, Run
from dsh.spill_policy.preview._kinds.plain import Plain

_BLOCK = 64 * 1024
# The scan stops at the first of these limits, and then the counts say "at least".
_MOST_BYTES = 8 * 2**20
_MOST_RUNS = 20_000
_MOST_STRAYS = 2000
_LONGEST_LINE = 2048

Line = tuple[int, int, bytes]
"""The stored offsets of a line, and its text."""


class Scan:
    def __init__(self, content: Content, form: Form) -> None:
        self.content, self.form = content, form
        self.runs: list[Run] = []
        self.strays: list[Line] = []
        self.end = 0
        while (
            self.end < min(content.size, _MOST_BYTES)
            and len(self.runs) < _MOST_RUNS
            and len(self.strays) < _MOST_STRAYS
        ):
            self._add(Plain(content, self.end, self.end + _BLOCK))
        self.is_whole = self.end == content.size

    def line_at(self, offset: int) -> tuple[Run | None, Line]:
        """Return the line that holds `offset`, and its run if it has one."""
        low = max(offset - _LONGEST_LINE, 0)
        start = low + self.content.read(low, offset - low).rfind(b"\n") + 1
        plain = Plain(self.content, start, offset + _LONGEST_LINE // 4)
        line = next(_lines(plain, 0, len(plain.data)))
        at = bisect_right(self.runs, offset, key=lambda run: run.start) - 1
        if at >= 0 and offset < self.runs[at].end:
            return self.runs[at], line
        # Past the limit, a line is understood only if it has its whole path.
        alone = (
            type(self.form)().runs(line[2] + b"\n") if offset >= self.end and self.form.repeats_key else ()
        )
        return next((Run(run.key, *line[:2], 1) for run in alone), None), line

    def entries(self, run: Run, most_bytes: int) -> Iterator[Line]:
        """Yield the first paths or hits of a run."""
        plain = Plain(self.content, run.start, min(run.end, run.start + most_bytes + _LONGEST_LINE))
        is_cut = plain.end < run.end and not self.content.starts_line(plain.end)
        for start, end, line in _lines(plain, 0, len(plain.data)):
            entry = self.form.entry(run.key, line)
            if entry and not self.form.is_context(run.key, line) and not (is_cut and end == plain.end):
                yield start, end, entry

    def _add(self, plain: Plain) -> None:
        # The rest of a very long line is no line of its own.
        at = first = (
            0 if not self.end or self.content.starts_line(plain.start) else plain.data.index(b"\n") + 1
        )
        for key, start, end, size in self.form.runs(plain.data[first:]):
            if first + start > at:
                self._add_strays(plain, at, first + start)
            start, at = plain.stored(first + start), first + end
            if self.runs and self.runs[-1].key == key and self.runs[-1].end == start:
                _, start, _, before = self.runs.pop()
                size += before
            self.runs.append(Run(key, start, plain.stored(at), size))
        self._add_strays(plain, at, len(plain.data))
        self.end = plain.end

    def _add_strays(self, plain: Plain, start: int, end: int) -> None:
        if not plain.data[start:end].isspace():
            self.strays += (line for line in _lines(plain, start, end) if not self.form.filler.match(line[2]))


def _lines(plain: Plain, start: int, end: int) -> Iterator[Line]:
    while start < end:
        after = plain.data.index(b"\n", start) + 1
        yield (
            plain.stored(start),
            plain.stored(after),
            plain.data[start : min(after - 1, start + _LONGEST_LINE)],
        )
        start = after
