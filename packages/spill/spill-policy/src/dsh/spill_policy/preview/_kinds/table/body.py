"""Goes through a table's rows in batches, so that the loops over them run in C."""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, compress, count, repeat
from operator import contains, not_

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.rows import FEW_VALUES, is_rare
from dsh.spill_policy.preview._kinds.table.forms import LONGEST_ROW, RULE
from dsh.spill_policy.preview._kinds.table.sniff import Table, size_of, text_of

_BATCH_BYTES = 32 * 1024
_STUDIED_BYTES, _STUDIED_ROWS = 3 * 2**19, 30_000
# Work is counted in lines. One with a quote that it does not close takes many times longer.
_MOST_WORK, _UNPAIRED_COST = 500_000, 12
_MOST_KEPT = 400


class Batch:
    """Whole lines. Those of a row that takes several are joined."""

    def __init__(self, start: int, lines: list[str], table: Table) -> None:
        self.start, self.lines = start, lines
        self.is_row = list(table.form.are_rows(lines))
        self.rows = list(compress(lines, self.is_row))

    def range_of(self, line: int) -> tuple[int, int]:
        return self._starts[line], self._starts[line + 1]

    def range_of_row(self, row: int) -> tuple[int, int]:
        return self.range_of(self._row_lines[row])

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(map((1).__add__, map(size_of, self.lines)), initial=self.start))

    @cached_property
    def _row_lines(self) -> list[int]:
        return list(compress(count(), self.is_row))


class Body:
    """The rows of a table. Unless `whole`, reading stops at a limit on work."""

    def __init__(self, content: Content, table: Table, *, whole: bool = False) -> None:
        self._content, self._table, self._whole = content, table, whole
        self.exact = True
        """Whether the batches reached the end."""
        self._tall_starts, self._tall_ends = array("Q"), array("Q")
        """The ranges of the rows that take several lines."""

    def batches(self) -> Iterator[Batch]:
        content, at, size = self._content, self._table.body, _BATCH_BYTES
        work = min(5000 + content.size // 3, max(_MOST_WORK, content.size // 16))
        while at < content.size:
            if not self._whole and (size > LONGEST_ROW or work < 0):
                self.exact = False
                return
            data = content.read(at, size)
            is_last = at + len(data) == content.size
            text = text_of(data.removesuffix(b"\n") if is_last else data[: max(data.rfind(b"\n"), 0)])
            lines = self._table.form.split(text, is_last) if is_last or b"\n" in data else []
            if not lines:
                size *= 2
                continue
            yield (batch := Batch(at, lines, self._table))
            work -= 2 * len(lines) - len(batch.rows)
            if '"' in text:
                work -= _UNPAIRED_COST * sum(map((1).__and__, map(str.count, lines, repeat('"'))))
            for line in compress(count(), map(contains, lines, repeat("\n"))):
                start, end = batch.range_of(line)
                self._tall_starts.append(start)
                self._tall_ends.append(end)
                work -= _UNPAIRED_COST
            at, size = at + size_of("\n".join(lines)) + 1, _BATCH_BYTES

    def tall_row_at(self, offset: int) -> tuple[int, int] | None:
        """Return the range of the row that holds `offset`, if it takes several lines."""
        at = bisect_right(self._tall_starts, offset) - 1
        return (
            (self._tall_starts[at], self._tall_ends[at]) if at >= 0 and offset < self._tall_ends[at] else None
        )


class Study:
    """The count of all the rows, and what the first of them hold."""

    def __init__(self, body: Body, table: Table) -> None:
        self.first_row = self.rows = self.studied = self.ragged = self.other_lines = 0
        self.others: list[tuple[int, int]] = []
        """The ranges of the first lines that are not rows, blank or rules."""
        self.counts: dict[int, Counter[str]] = {column: Counter() for column in range(table.form.width)}
        """For each column that has few values."""
        self._form = table.form
        self._firsts: dict[tuple[int, str], tuple[int, int]] = {}
        self._ragged_rows: list[tuple[int, int]] = []
        for batch in body.batches():
            rows = batch.rows
            if self.studied == self.rows < _STUDIED_ROWS and batch.start < _STUDIED_BYTES:
                self._study(batch, rows)
            self.rows += len(rows)
            if len(rows) < len(batch.lines):
                self._note_others(batch)
            if self.other_lines > max(self.rows, _MOST_KEPT):
                break

    def odd_rows(self) -> list[tuple[int, int]]:
        """Return the first row with each rare value, the rarest first, and the first of another width."""
        counts = (
            (count, column, value) for column, each in self.counts.items() for value, count in each.items()
        )
        rare = sorted(each for each in counts if is_rare(each[0], self.studied))
        return self._ragged_rows[:2] + [self._firsts[column, value] for _, column, value in rare]

    def _study(self, batch: Batch, rows: list[str]) -> None:
        width = self._form.width
        cells = list(map(self._form.cells, rows))
        if rows and not self.studied:
            self.first_row = batch.range_of_row(0)[0]
        self.studied += len(rows)
        for at in compress(count(), map(width.__ne__, map(len, cells))):
            self.ragged += 1
            cells[at] = (cells[at] + [""] * width)[:width]
            if len(self._ragged_rows) < 2:
                self._ragged_rows.append(batch.range_of_row(at))
        for column, values in enumerate(zip(*cells, strict=True)):
            if (counts := self.counts.get(column)) is None:
                continue
            known = len(counts)
            counts.update(values)
            if len(counts) > FEW_VALUES:
                del self.counts[column]
                continue
            for value in list(counts)[known:]:
                self._firsts[column, value] = batch.range_of_row(values.index(value))

    def _note_others(self, batch: Batch) -> None:
        for at in compress(count(), map(not_, batch.is_row)):
            line = batch.lines[at]
            if line.strip(' \t\r,;|"') and not RULE.match(line):
                self.other_lines += 1
                if len(self.others) < _MOST_KEPT:
                    self.others.append(batch.range_of(at))
