"""The ways that a row is split into cells: at a delimiter, at the bars of a box, or at aligned columns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import compress, count, pairwise, repeat, zip_longest
from operator import and_, contains, itemgetter

from dsh.spill_policy.preview._kinds.table import wording

RULE = re.compile(r"[\s|+:]*+[-=\u2500-\u257f]{2}[-=\s|+:\u2500-\u257f]*+\Z")
"""A line of a box, or the line under a header."""

AGREEMENT = 0.8
"""The share of the lines that must be rows of the table's width."""
LONGEST_ROW = 2**20

_WIDE_GAP = re.compile(r"\s{2,}")


class Form(ABC):
    """`name` says what the form is called, and `width` how many cells a row should have."""

    name: str
    width: int

    def split(self, text: str, is_last: bool) -> list[str]:
        """Return the lines, with those of one row joined. Unless `is_last`, leave out an unfinished row."""
        return text.split("\n")

    @abstractmethod
    def are_rows(self, lines: list[str]) -> Iterable[object]:
        """Tell for each line whether it is a row, and not a rule, a blank line or other text."""

    @abstractmethod
    def cells(self, row: str) -> list[str]: ...


class Delimited(Form):
    """CSV and its like. A quote counts only if it opens a cell and another closes that cell."""

    def __init__(self, delimiter: str, width: int = 0) -> None:
        self.name, self.delimiter, self.width = wording.delimited(delimiter), delimiter, width
        mark = re.escape(delimiter)
        quoted = rf' *+"((?>[^"]++|"")*+)" *+(?={mark}|\r?$)'
        self._cell = re.compile(rf"{mark}(?:{quoted}|([^{mark}]*+))")
        cell = rf"(?:{quoted}|[^{mark}\n]*+)"
        self._row = re.compile(rf"{cell}(?>{mark}{cell})*+\r?", re.MULTILINE)
        open_cell = r' *+"(?>[^"]++|"")*+\Z'
        self._is_unfinished = re.compile(rf"(?>(?!{open_cell}){cell}{mark})*+{open_cell}").match

    def are_rows(self, lines: list[str]) -> Iterable[object]:
        # A spreadsheet writes an empty row as delimiters alone.
        filled = map(str.strip, lines, repeat(f'{self.delimiter} "\r'))
        return map(and_, map(contains, lines, repeat(self.delimiter)), map(bool, filled))

    def cells(self, row: str) -> list[str]:
        if '"' in row:
            # Often every cell is quoted, and holds no quote of its own.
            plain = row.rstrip("\r")[1:-1].split(f'"{self.delimiter}"')
            if row.count('"') == 2 * len(plain) and row.startswith('"') and row.endswith(('"', '"\r')):
                return plain
            cells = self._cell.findall(self.delimiter + row)
            return [quoted.replace('""', '"') or bare.strip() for quoted, bare in cells]
        return list(map(str.strip, row.split(self.delimiter)))

    def split(self, text: str, is_last: bool) -> list[str]:
        lines = text.split("\n")
        if '"' not in text:
            return lines
        rows: list[str] = []
        at = done = 0
        # Only a line with an odd number of quotes can leave a cell open.
        for number in compress(count(), map((1).__and__, map(str.count, lines, repeat('"')))):
            if number >= done:
                rows += (skipped := lines[done:number])
                at += sum(map(len, skipped)) + len(skipped)
                if not is_last and len(text) - at < LONGEST_ROW // 2 and self._is_unfinished(text, at):
                    return rows
                rows.append(self._row_at(text, at) or lines[number])
                at, done = at + len(rows[-1]) + 1, number + rows[-1].count("\n") + 1
        return rows + lines[done:]

    def _row_at(self, text: str, start: int) -> str:
        """Return the row that starts at an offset, if a quoted cell makes it take several lines."""
        found = self._row.match(text, start)
        if not found or "\n" not in found[0]:
            return ""
        if not self.width or found[0].count(self.delimiter) + 1 == self.width:
            return found[0]
        if len(self.cells(found[0])) != self.width:
            return ""
        # Two stray quotes, as in `"Heroes` and `12"`, enclose lines that are whole rows by themselves.
        whole = [line.count(self.delimiter) + 1 == self.width for line in found[0].split("\n")]
        are_rows = whole[0] and whole[-1] and sum(whole) >= AGREEMENT * len(whole)
        return "" if are_rows and (len(whole) > 2 or self.delimiter == "\t") else found[0]


class Boxed(Form):
    """Cells between bars, as in Markdown and from database shells."""

    name = wording.BOXED

    def __init__(self, header: str, bar: str, below: list[str]) -> None:
        """`below` are the first lines under the header's rule."""
        self._bar, self._line_length = bar, len(header)
        self._has_rules = sum(map(bool, map(RULE.match, below))) > 1
        self._framed = header.lstrip().startswith(bar)
        self._places = [at for at, character in enumerate(header) if character == bar]
        self.width = len(self._places) + (
            -1 if self._framed and header.rstrip().endswith(bar) else not self._framed
        )

    def split(self, text: str, is_last: bool) -> list[str]:
        """A row takes several lines if rules part the rows, or if `psql` marks a cell with a `+`."""
        lines = text.split("\n")
        if not self._has_rules and (self._framed or not ("+|" in text or "+\n" in f"{text}\n")):
            return lines
        rows: list[list[str]] = []
        goes_on = False
        for line, is_row in zip(lines, self.are_rows(lines), strict=True):
            if goes_on and is_row:
                rows[-1].append(line)
            else:
                rows.append([line])
            is_marked = "+|" in line or (len(line) == self._line_length and line.endswith("+"))
            goes_on = bool(is_row) and (self._has_rules or is_marked)
        return list(map("\n".join, rows[: -1 if goes_on and not is_last else None]))

    def are_rows(self, lines: list[str]) -> Iterable[object]:
        filled = map(str.strip, lines, repeat(f"{self._bar}-=+: \r"))
        return map(and_, map(contains, lines, repeat(self._bar)), map(bool, filled))

    def cells(self, row: str) -> list[str]:
        if "\n" in row:
            columns = zip_longest(*map(self.cells, row.split("\n")), fillvalue="")
            mark = "" if self._has_rules else "+"
            return [
                "\n".join(part.removesuffix(mark).rstrip() for part in parts).strip() for parts in columns
            ]
        bar = self._bar
        cells = row.split(bar)
        if len(cells) > len(self._places) + 1:
            # A bar inside a cell is escaped, or else it does not line up with the header's.
            if all(row[at : at + 1] == bar for at in self._places):
                cells = [row[left + 1 : right] for left, right in pairwise([-1, *self._places, len(row)])]
            else:
                cells = [cell.replace(f"\\{bar}", bar) for cell in re.split(rf"(?<!\\)[{bar}]", row)]
        if self._framed:
            cells = cells[1 : None if cells[-1].strip() else -1]
        return list(map(str.strip, cells))


class Aligned(Form):
    """Columns that are padded with spaces. `cuts` are the places of a space between each two."""

    name = wording.ALIGNED

    def __init__(self, cuts: Sequence[int]) -> None:
        self.width = len(cuts) + 1
        self._slices = itemgetter(*(slice(left, right) for left, right in pairwise([0, *cuts, None])))
        lined_up = ""
        for number, (left, right) in reversed(list(enumerate(pairwise([-1, *cuts])))):
            lined_up = rf".{{{right - left - 1}}} {lined_up}"
            # The last cells may be empty, and their padding left out.
            if 2 * number >= len(cuts):
                lined_up = rf"(?:{lined_up}|.{{0,{right - left - 1}}}\r?$)"
        self.lines_up = re.compile(lined_up).match
        # A value that is too wide shifts the rest of its row, which then still has a word for each column.
        shifted = rf"(?=.*?\S  ) *+(?:\S++ ++){{{len(cuts)}}}\S"
        self._is_row = re.compile(rf"(?=.*?[^-=\s] ++\S)(?:{lined_up}|{shifted})").match

    def are_rows(self, lines: list[str]) -> Iterable[object]:
        return map(self._is_row, lines)

    def cells(self, row: str) -> list[str]:
        if self.lines_up(row):
            return list(map(str.strip, self._slices(row)))
        cells = _WIDE_GAP.split(row.strip())
        return cells if len(cells) == self.width else row.strip().split(None, self.width - 1)


class Files(Form):
    """The output of `ls -l`, which has no header."""

    name = wording.FILES
    names = ("mode", "links", "owner", "group", "size", "modified", "name")
    width = len(names)
    row = re.compile(
        r"([-dlcbps][-rwxsStT]{9}[.+@]?) +(\d+) +(\S+) +(\S+) +((?:\d+, +)?\S+) +"
        r"(\d{4}-\d\d-\d\d [\d:.]+(?: [-+]\d{4})?|\S+ +\S+ +[\d:]{4,5}) ([^\r]+)"
    )

    def are_rows(self, lines: list[str]) -> Iterable[object]:
        return map(self.row.match, lines)

    def cells(self, row: str) -> list[str]:
        found = self.row.match(row)
        return list(found.groups()) if found else [row]
