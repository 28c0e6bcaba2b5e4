"""Tables: delimited, boxed or aligned. The header, the row count, the values of columns with few, and rows.

`sniff` recognises a table, `forms` split a row into cells, and `body` goes through the rows.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import cause_of, whole_lines
from dsh.spill_policy.preview._kinds.rows import first_pieces, other_lines
from dsh.spill_policy.preview._kinds.table import wording
from dsh.spill_policy.preview._kinds.table.body import Body, Study
from dsh.spill_policy.preview._kinds.table.forms import AGREEMENT
from dsh.spill_policy.preview._kinds.table.sniff import NUMBER, Table, sniff
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading

__all__ = ["TableKind", "table_records"]

_LONG_ROW = 1000
_ROW_START = 120
_ROW_REACH = 16 * 1024
_MOST_FAILED = 1000
_SHOWN_FAILED = 4
# One pattern for each word is faster than one for all. They see the text in lower case.
_FAILURE_WORDS = [
    re.compile(rb"%s(?<![\w/.-]%s)%s(?![\w/-]|\.\w)" % (word, word, ending))
    for word, ending in [
        (b"fail", b"(?:ed|ure)?"),
        (b"err", b"(?:or|ored)"),
        (b"fatal", b""),
        (b"panic", b""),
    ]
] + [re.compile(rb"exception(?<=[a-z]exception)\b")]
_NULLS = frozenset(["", "NULL", "null"])


class TableKind:
    name = "table"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        found = _find_table(content)
        return None if found is None else _TableReading(content, *found, max_bytes)


def _find_table(content: Content) -> tuple[Table, Body, Study] | None:
    if (table := sniff(content)) is None:
        return None
    body = Body(content, table)
    study = Study(body, table)
    # What starts as a table may go on as something else.
    if (
        study.ragged > (1 - AGREEMENT) * study.studied + 1
        or study.other_lines > (1 - AGREEMENT) * study.rows + 2
    ):
        return None
    return (table, body, study) if study.rows else None


def table_records(content: Content) -> tuple[str, Iterator[str]] | None:
    """Return the name of the content's form and each row as a JSON object, if it is a table."""
    found = _find_table(content)
    return None if found is None else (found[0].form.name, _objects(content, found[0]))


def _objects(content: Content, table: Table) -> Iterator[str]:
    """A column is numbers only if all of its values are, so the rows are read twice."""

    def batches() -> Iterator[list[list[str]]]:
        return (list(map(table.form.cells, each.rows)) for each in Body(content, table, whole=True).batches())

    numbers: set[int] = set()
    texts: set[int] = set()
    for rows in batches():
        for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
            if column not in texts and (values := set(cells) - _NULLS):
                (numbers if all(map(NUMBER.fullmatch, values)) else texts).add(column)
    numbers -= texts
    quote = json.encoder.encode_basestring
    names, filled = table.names, max(numbers | texts, default=0) + 1
    # A delimiter at the end of each line makes no column.
    if len(names) > filled and names[-1] == wording.column(len(names)):
        names = names[:-1]
    keys = [f"{quote(name)}:" for name in [*names, *map(wording.column, range(len(names) + 1, filled + 1))]]
    for row in chain.from_iterable(batches()):
        fields = [
            key + (quote(cell) if column not in numbers else "null" if cell in _NULLS else cell)
            for column, (key, cell) in enumerate(zip(keys, row, strict=False))
        ]
        fields += (f"{key}null" for key in keys[len(row) : len(names)])
        yield f"{{{','.join(fields)}}}".encode(errors="replace").decode()


class _TableReading(Reading):
    unit = "row"

    def __init__(self, content: Content, table: Table, body: Body, study: Study, max_bytes: int) -> None:
        super().__init__(content)
        self._table, self._body = table, body
        self._header = Quote(*table.header, urgent=True) if table.header else None
        if table.header and table.header[1] - table.header[0] > max_bytes // 2:
            self._header = None

        line = content.line_at(table.header[0]) if table.header else None
        text = wording.title(table.form.name, table.form.width, study.rows, body.exact, line)
        all_studied = body.exact and study.studied == study.rows
        title = Note(text + (wording.ragged(study.ragged, all_studied) if study.ragged else ""), urgent=True)
        scope = Note("" if all_studied else wording.studied(study.studied), under=title)
        few = [each for each in study.counts.items() if study.studied >= 3 * len(each[1])]
        tallies = (
            Note(wording.tally(table.names[column], counts.most_common()), column, under=scope)
            for column, counts in sorted(few, key=lambda each: (len(each[1]) == 1, len(each[1])))
        )
        above = table.header[0] if table.header else table.body
        failed_lines, others = other_lines(
            content, [(0, above), *((start, end - 1) for start, end in study.others)]
        )
        failed_rows = (
            replace(piece, urgent=True) for offset in self._failures() for piece in self.around(offset)
        )
        odd_rows = (piece for start, _ in study.odd_rows() for piece in self.around(start)[:1])
        self._pieces = [
            title,
            *([self._header] if self._header else []),
            *first_pieces(chain(failed_lines, failed_rows), max_bytes // 3),
            *self.around(study.first_row)[:1],
            *first_pieces(tallies, max_bytes // 4),
            *first_pieces(odd_rows, max_bytes // 5),
            *first_pieces(others, max_bytes // 10),
        ]

    def around(self, offset: int) -> Sequence[Piece]:
        if self._table.header and self._table.header[0] <= offset < self._table.body:
            return []
        start, end = self._row_at(offset)
        if end - start <= _LONG_ROW:
            return [Quote(start, end, under=self._header)]
        # The first cells of a long row most often say which it is.
        opening = Quote(start, max(self.content.cut_near(start + _ROW_START), start + 1), under=self._header)
        parts = (part for part in super().around(offset) if part.start < end and part.end > start)
        return [Quote(max(part.start, start), min(part.end, end), under=opening) for part in parts]

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """Keep to whole rows, unless the first or the last is too long for that."""
        head, tail = super().ends(max_bytes)
        head_end, tail_start = self._row_at(head.end)[0], self._row_at(tail.start - 1)[1]
        is_least = max_bytes <= _ROW_START
        return [
            Quote(0, head_end) if head_end > (0 if is_least else self._table.body) else head,
            Quote(tail_start, tail.end) if tail_start < tail.end else tail,
        ]

    def _row_at(self, offset: int) -> tuple[int, int]:
        if tall := self._body.tall_row_at(offset):
            return tall[0], min(tall[1], self.content.size)
        low = max(offset - _ROW_REACH, 0)
        data = self.content.read(low, offset + _ROW_REACH - low)
        return low + data.rfind(b"\n", 0, max(offset - low, 0)) + 1, low + (
            data.find(b"\n", offset - low) + 1 or len(data)
        )

    def _failures(self) -> list[int]:
        """Return an offset in a row for each of the rarest causes of failure that rows name."""
        counts: Counter[bytes] = Counter()
        firsts: dict[bytes, int] = {}
        rooms = dict.fromkeys(_FAILURE_WORDS, _MOST_FAILED)
        for offset, block in whole_lines(self.content):
            text = block.lower()
            for word in _FAILURE_WORDS:
                for found in islice(word.finditer(text, max(self._table.body - offset, 0)), rooms[word]):
                    rooms[word] -= 1
                    cause = cause_of(text[found.start() : found.start() + 80].partition(b"\n")[0])
                    counts[cause] += 1
                    firsts.setdefault(cause, offset + found.start())
        return [firsts[cause] for cause in sorted(counts, key=counts.__getitem__)[:_SHOWN_FAILED]]
