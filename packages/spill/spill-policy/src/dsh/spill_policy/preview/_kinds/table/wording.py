"""The words that the model reads in a preview of a table."""

import json

from dsh.spill_policy.preview._wording import count, shorten

ALIGNED = "aligned table"
BOXED = "table with bars"
FILES = "long file listing"


def delimited(delimiter: str) -> str:
    return {",": "CSV", "\t": "TSV"}.get(delimiter) or f"table split by {json.dumps(delimiter)}"


def column(number: int) -> str:
    """The name of a column that has none."""
    return f"column{number}"


def title(name: str, columns: int, rows: int, exact: bool, header_line: int | None) -> str:
    header = "and no header" if header_line is None else f"after the header on line {header_line}"
    size = f"{count(columns, 'column')}, {'' if exact else 'at least '}{count(rows, 'row')}"
    return f"{name[0].upper()}{name[1:]}: {size} {header}"


def ragged(rows: int, exact: bool) -> str:
    return f", {'' if exact else 'at least '}{rows} of another width"


def studied(rows: int) -> str:
    return f"In the first {count(rows, 'row')}:"


def tally(name: str, counts: list[tuple[str, int]]) -> str:
    values = (f"{json.dumps(shorten(value, 60), ensure_ascii=False)} {number}" for value, number in counts)
    return f"{shorten(name, 60)}: {', '.join(values)}"
