"""CSV and TSV: the header, the row count, and whole rows from both ends."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, genre_of, has_failure, patterns
from dsh.spill_policy.preview._kinds.rows import MAX_COUNTED, MAX_RECORD, rows
from dsh.spill_policy.preview._pieces import Note, Quote, Reading
from dsh.spill_policy.text import decode, encode

_DELIMITERS = "\t,;"
_SAMPLE_BYTES = 512 * 1024
_SAMPLE_ROWS = 60
_MAX_TITLE_ROWS = 6
_AGREEMENT = 0.8  # the share of rows that have as many cells as the header
_NAME_CHARS = 200
_MIN_HEADLESS_COLUMNS = 3
_MAX_JUDGED = 1000
_DIGIT = re.compile(r"\d")
# A number, a date, a time or a piece of code is not the name of a column.
_NOT_A_NAME = re.compile(
    r"^\W*\d[\d\W]*[a-zA-Z]{0,2}$|\d\d:\d\d|[={}\x1b]|^(?:use|import|from|package) \S|^[^(]*\)|\([^)]*$"
)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    columns: int
    title_rows: int
    """How many rows that are not empty come before the table."""
    has_header: bool


class TableKind:
    name = "table"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        dialect = _sniff(content)
        if dialect is None or content.size > MAX_COUNTED:
            return None
        # Without a header, a table may be prose with commas, or a log whose lines are split by tabs.
        if not dialect.has_header and (genre_of(content) is Genre.DOCUMENT or has_failure(content)):
            return None
        # A quote that opens a cell and never closes it is a character, or it would swallow the rows below.
        for rules in ({"strict": True}, {"quoting": csv.QUOTE_NONE}):
            with suppress(csv.Error):
                return _count(
                    content, dialect, max_bytes, _records(rows(content), dialect.delimiter, **rules)
                )
        return None


def _sniff(content: Content) -> Dialect | None:
    """Return how the content is split into cells, if its first rows make a table."""
    sample = content.read(0, _SAMPLE_BYTES).split(b"\n")[:-1]
    found = [dialect for delimiter in _DELIMITERS if (dialect := _try(sample, delimiter))]
    return max(found, key=lambda dialect: (dialect.has_header, dialect.columns), default=None)


def _try(sample: list[bytes], delimiter: str) -> Dialect | None:
    try:
        records = [cells for cells, _, _ in islice(_records(sample, delimiter), _SAMPLE_ROWS)]
    except csv.Error:
        return None
    if len(records) < 3:
        return None
    columns = Counter(map(len, records)).most_common(1)[0][0]
    # A spreadsheet pads a title to the table's width.
    full = (len(cells) == columns and sum(map(bool, cells)) > max(columns // 2, 1) for cells in records)
    start = next((number for number, is_full in enumerate(full) if is_full), _MAX_TITLE_ROWS)
    header, *body = records[start:] or [[]]
    regular = [cells for cells in body if len(cells) == columns]
    if start >= _MAX_TITLE_ROWS or len(regular) < _AGREEMENT * max(len(body), 2):
        return None
    # Each item of a list in source code ends with a comma.
    if not any("".join(cells[1:]).strip() for cells in regular):
        return None
    named = not any(
        _NOT_A_NAME.search(name[:_NAME_CHARS])
        or any(_alike(name, cell) for cells in body[:3] for cell in cells[at : at + 1])
        for at, name in enumerate(header)
    )
    if not named and columns < _MIN_HEADLESS_COLUMNS:
        return None
    return Dialect(delimiter, columns, start, named)


def _alike(name: str, cell: str) -> bool:
    """Tell whether a supposed name is only the first of its column's values, as "Epoch 0" is."""
    words = _DIGIT.sub("", name)
    return bool(words) and words == _DIGIT.sub("", cell)


def _records(lines: Iterable[bytes], delimiter: str, **rules: Any) -> Iterator[tuple[list[str], int, int]]:
    """Yield the cells of each row that is not empty, with the offsets of its start and its end."""
    start = end = 0

    def feed() -> Iterator[str]:
        nonlocal end
        for line in lines:
            if len(line) > MAX_RECORD:
                raise csv.Error("a line is too long")
            end += len(line) + 1
            yield decode(line).removeprefix("\ufeff")

    for cells in csv.reader(feed(), delimiter=delimiter, **rules):
        if "".join(cells).strip():
            yield cells, start, end
        start = end


class _TableReading(Reading):
    unit = "row"

    def __init__(self, content: Content, summary: str, head_ends: list[int], tail_starts: list[int]) -> None:
        """The lists hold where a head may end and a tail start, from the shortest to the longest."""
        super().__init__(content, [Note(summary, urgent=True)])
        self._head_ends = head_ends
        self._tail_starts = tail_starts

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        content, left = self.content, max_bytes
        reach = max(min(left, content.size), 0)
        opening, closing = content.read(0, reach), content.read(content.size - reach, reach)
        heads, tails = deque(self._head_ends), deque(self._tail_starts)
        end, start = 0, content.size
        while heads or tails:
            # The header, the first row and the last row come before any other.
            grow_head = bool(heads) and (
                not tails or (start < content.size and end <= content.size - start) or not end
            )
            if grow_head:
                added = opening[end : heads[0]] if heads[0] <= reach and heads[0] < start else None
            else:
                at = tails[0] - content.size + reach
                added = closing[at : at + start - tails[0]] if at >= 0 and tails[0] > end else None
            if added is None or (cost := len(encode(decode(added)))) > left:
                (heads if grow_head else tails).clear()
            elif grow_head:
                end, left = heads.popleft(), left - cost
            else:
                start, left = tails.popleft(), left - cost
        if not end or start == content.size:
            return super().ends(max_bytes)
        return [Quote(0, end), Quote(start, content.size)]


def _count(
    content: Content, dialect: Dialect, max_budget: int, records: Iterator[tuple[list[str], int, int]]
) -> Reading | None:
    """Count the rows. Return `None` if the content stops being a table."""
    head_ends: list[int] = []
    tail_starts: deque[int] = deque()
    count = ragged = 0
    header_line = None
    for cells, start, end in islice(records, dialect.title_rows, None):
        if dialect.has_header and header_line is None:
            header_line = content.line_at(start)
            continue
        count += 1
        if len(cells) != dialect.columns:
            ragged += 1
            if ragged <= _MAX_JUDGED and patterns.CRASH.match(encode(cells[0][:_NAME_CHARS])):
                return None
        if end <= max_budget:
            head_ends.append(end)
        if start >= content.size - max_budget:
            tail_starts.appendleft(start)
    if count - ragged < _AGREEMENT * count:
        return None
    summary = _wording.table(dialect.delimiter, dialect.columns, count, ragged, header_line)
    return _TableReading(content, summary, head_ends, list(tail_starts))
