"""Tells from the first lines whether a text is a table, of which form, and where its rows start."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, genre_of, has_failure
from dsh.spill_policy.preview._kinds.table import wording
from dsh.spill_policy.preview._kinds.table.forms import (
    AGREEMENT,
    RULE,
    Aligned,
    Boxed,
    Delimited,
    Files,
    Form,
)

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,3})?")

_DELIMITERS = "\t,;|"
_BARS = "|│┃║"
_SAMPLE_BYTES, _LARGE_SAMPLE_BYTES = 8192, 512 * 1024
_SAMPLE_ROWS = 40
_MOST_TITLE_LINES = 10
_MOST_ALIGNED_COLUMNS = 60
_LEAST_COLUMNS = 3  # for a table with no header, or no other sign of being one
_DIGITS = dict.fromkeys(b"0123456789")
# A number, a date, a time or a piece of code is not the name of a column.
_NOT_A_NAME = re.compile(
    r"^\W*\d[\d\W]*[a-zA-Z]{0,2}$|\d\d:\d\d|[={}\x1b]|^(?:use|import|from|package) \S|^[^(]*\)|\([^)]*$"
)
_GO_TEST = re.compile(r"(?:ok  |\?   |FAIL)\t")
_ALIGNED_HEADER = re.compile(r" *+(?>(?:[%#]|\d?[^\W\d])[-\w%/().#]*+(?: ++|\r?$)){2,}+$")
# A first line that may be a table's, so that long rows are worth a larger sample.
_BARE_CELLS = re.compile(rb"[^\n\t,;|]*+(?>[\t,;|](?! )[^\n\t,;|]*+)++\n")
_OPEN_BRACKET = re.compile(r"[\[({][^\[\](){}]{0,200}+\Z")
_AMOUNT = re.compile(r"\d[\d.,]*+[A-Za-z%]{0,2}|-")
_WORD = re.compile(r"\S+")


@dataclass(frozen=True, slots=True)
class Table:
    form: Form
    names: list[str]
    header: tuple[int, int] | None
    """The range of the header's bytes."""
    body: int
    """The offset after the header, or else of the first row."""


def text_of(data: bytes) -> str:
    """Decode so that `size_of` any part is its stored size."""
    return data.decode(errors="surrogateescape")


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogateescape"))


def sniff(content: Content) -> Table | None:
    data = content.read(0, _SAMPLE_BYTES)
    if _BARE_CELLS.match(data) and (
        data.count(b"\n") < 8 or (data.count(b'"') % 2 and b'"' not in data[-_SAMPLE_BYTES // 4 :])
    ):
        data = content.read(0, _LARGE_SAMPLE_BYTES)
    text = text_of(data if len(data) == content.size else data[: data.rfind(b"\n") + 1])
    # A byte order mark has no width, but it has a size.
    mark = 3 * text.startswith("\ufeff")
    text = text.removeprefix("\ufeff")
    lines = text.split("\n", _SAMPLE_ROWS + _MOST_TITLE_LINES)[: _SAMPLE_ROWS + _MOST_TITLE_LINES]
    for form, rows, at, names in _candidates(content, text, lines):
        start = mark + sum(size_of(row) + 1 for row in rows[:at])
        if names is not None:
            return Table(form, names, None, start)
        end = min(start + size_of(rows[at]) + 1, content.size)
        return Table(form, _unique(form.cells(rows[at]), form.width), (start, end), end)
    return None


def _candidates(
    content: Content, text: str, lines: list[str]
) -> Iterator[tuple[Form, list[str], int, list[str] | None]]:
    """Yield a form, the first rows, the number of the table's first, and names if it has no header."""
    if any(map(_GO_TEST.match, lines[:_MOST_TITLE_LINES])):
        return
    for at, (line, below) in enumerate(pairwise(lines[: _MOST_TITLE_LINES + 1])):
        if Files.row.match(line):
            if _agrees(Files(), lines[at:]) and not any(each.endswith(":") for each in lines):
                yield Files(), lines, at, list(Files.names)
            return
        if "\x1b" in line:
            break
        is_ruled = RULE.match(below) and not RULE.match(line)
        bar = next((bar for bar in _BARS if bar in line), "") if is_ruled else ""
        if bar and (boxed := Boxed(line, bar, lines[at + 2 :])).width and _agrees(boxed, lines[at + 2 :]):
            yield boxed, lines, at, None
        may_be_aligned = len(line) < _SAMPLE_BYTES and (
            is_ruled or ("  " in below.strip() and _ALIGNED_HEADER.match(line))
        )
        if may_be_aligned and (aligned := _aligned(content, line, lines[at + 1 :])):
            yield aligned, lines, at, None
    found = [each for delimiter in _DELIMITERS if (each := _delimited(content, delimiter, text, lines))]
    yield from sorted(found, key=lambda each: (each[3] is not None, -each[0].width))


def _agrees(form: Form, lines: list[str]) -> bool:
    lines = [line for line in lines if line.strip() and not RULE.match(line)]
    rows = (line for line, is_row in zip(lines, form.are_rows(lines), strict=True) if is_row)
    regular = sum(len(form.cells(row)) == form.width for row in rows)
    # A short table may have a line of totals, or the end of a fence, after it.
    return regular >= max(AGREEMENT * (len(lines) - 1), 2)


def _aligned(content: Content, header: str, below: list[str]) -> Aligned | None:
    """Find the gaps of the header that the rows have too."""
    rows = [line for line in below if line.strip() and not RULE.match(line)]
    # A rule in parts gives the columns. `dpkg` joins its parts with dashes.
    rule = below[0].replace("-=", " =") if RULE.match(below[0]) else ""
    rule = rule if " " in rule.strip() else ""
    words = list(_WORD.finditer(rule or header))
    if len(rows) < 2 or len(words) > _MOST_ALIGNED_COLUMNS:
        return None
    cuts = []
    for left, right in pairwise(words):
        gap = range(left.end(), right.start())
        blanks = {at: sum(row[at : at + 1] in " \r" for row in rows) for at in gap[-24:]}
        cut = max(reversed(blanks), key=blanks.__getitem__)
        # One space may as well stand inside a name, as in "Mounted on".
        has_values = any(row[right.start() : right.end()].strip() for row in rows)
        if len(gap) > 1 or rule or (blanks[cut] >= 0.6 * len(rows) and has_values):
            cuts.append(cut)
    is_comment = header.startswith("#") and rows[0].startswith("#")
    is_sure = not is_comment and (bool(rule) or header.isupper())
    if len(cuts) + 1 < (2 if is_sure else _LEAST_COLUMNS):
        return None
    form = Aligned(cuts)
    if 2 * sum(map(bool, map(form.lines_up, rows))) < len(rows) or not _agrees(form, rows):
        return None
    cells = [form.cells(row) for row in rows]
    if is_sure or (
        _is_header(form.cells(header), cells)
        and _has_column(_AMOUNT, cells, form.width)
        and not _is_log_or_document(content)
    ):
        return form
    return None


def _delimited(
    content: Content, delimiter: str, text: str, lines: list[str]
) -> tuple[Form, list[str], int, list[str] | None] | None:
    if sum(delimiter in line for line in lines) < (3 if '"' not in text else 2) or not any(
        delimiter in line for line in lines[:_MOST_TITLE_LINES]
    ):
        return None
    form = Delimited(delimiter)
    rows = form.split(text, is_last=False)[:_SAMPLE_ROWS]
    if len(rows) < 3:
        rows = lines
    filled = {at: form.cells(row) for at, row in enumerate(rows) if row.strip(f"{delimiter} \r")}
    form.width = width = Counter(map(len, filled.values())).most_common(1)[0][0] if filled else 0
    # Some programs end each row with the delimiter, and perhaps not the header.
    if width > 2 and not any(cells[-1] for cells in filled.values() if len(cells) == width):
        filled = {at: cells + [""] * (len(cells) == width - 1) for at, cells in filled.items()}
    # A spreadsheet pads a title to the table's width.
    full = (
        at
        for at, cells in filled.items()
        if len(cells) == width and sum(map(bool, cells)) > max(width // 2, width > 2)
    )
    start = next(full, _MOST_TITLE_LINES)
    body = [cells for at, cells in filled.items() if at > start]
    regular = [cells for cells in body if len(cells) == width]
    if width < 2 or start >= _MOST_TITLE_LINES or len(regular) < max(AGREEMENT * (len(body) - 1), 2):
        return None
    # Each item of a list in source code ends with a comma. Colour codes hold semicolons.
    if not any("".join(cells[1:]) for cells in regular) or (delimiter == ";" and "\x1b[" in text):
        return None
    # A bracket that closes in a later cell belongs to code, or to a list in YAML.
    if 2 * sum(any(map(_OPEN_BRACKET.search, cells)) for cells in regular) > len(regular):
        return None
    if _is_header(filled[start], regular):
        return form, rows, start, None
    # Without a header, it may be prose with commas, or a log whose lines are split by tabs.
    if width < _LEAST_COLUMNS or genre_of(content) is Genre.DOCUMENT:
        return None
    if not _has_column(NUMBER, regular, width) and (
        _is_log_or_document(content) or has_failure(content) or f"{delimiter} " in rows[start]
    ):
        return None
    return form, rows, start, _unique([], width)


def _is_log_or_document(content: Content) -> bool:
    return genre_of(content) in (Genre.LOG, Genre.DOCUMENT)


def _is_header(names: list[str], rows: list[list[str]]) -> bool:
    """A supposed name may be only the first of its column's values, as "Epoch 0" is."""
    # Years are often the names of the last columns.
    named = [name for at, name in enumerate(names) if not (at and re.fullmatch(r"(?:19|20)\d\d", name))]
    if any(_NOT_A_NAME.search(name[:200]) or len(name) > 300 for name in named):
        return False
    words = [name.translate(_DIGITS) for name in names]
    return not any(
        word and word == cell.translate(_DIGITS)
        for row in rows[:8]
        for word, cell in zip(words, row, strict=False)
    )


def _has_column(pattern: re.Pattern[str], rows: list[list[str]], width: int) -> bool:
    """Tell whether some column matches a pattern in every row."""
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return any(all(map(pattern.fullmatch, column)) for column in columns)


def _unique(names: list[str], width: int) -> list[str]:
    unique: dict[str, None] = {}
    for number, given in enumerate(names + [""] * (width - len(names)), 1):
        name = given or wording.column(number)
        while name in unique:
            name += f"_{number}"
        unique[name] = None
    return list(unique)
