"""The words that the model reads inside an `auto` preview."""

import json

CUT = "…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def summary(lines: list[str]) -> str:
    """Set our own lines apart from the tool's."""
    return "[" + "\n".join(lines) + "]"


def more(number: int, noun: str) -> str:
    return f"and {count(number, 'more ' + noun)}"


def repeats(number: int) -> str:
    return f" ({number} more like the line above)"


def table(delimiter: str, columns: int, rows: int, ragged: int, header_line: int | None) -> str:
    name = {",": "CSV", "\t": "TSV"}.get(delimiter) or f"Table split by {json.dumps(delimiter)}"
    header = "counting the first" if header_line is None else f"after the header on line {header_line}"
    odd = f", {ragged} of another width" if ragged else ""
    return f"{name}: {count(columns, 'column')}, {count(rows, 'row')} {header}{odd}"


def diff_title(files: int, added: int, removed: int) -> str:
    return f"Diff of {count(files, 'file')}, +{added} -{removed}:"


def diff_file(line: int, name: str, added: int, removed: int, status: str) -> str:
    return f"line {line}: {name} +{added} -{removed}" + (f" ({status})" if status else "")


JSON_TITLE = "Outline of the JSON, by jq path:"


def json_lines_title(lines: int, studied: int | None) -> str:
    """`studied` is the number of records that the outline rests on, if that is not all of them."""
    if studied is None:
        return f"JSON Lines, {count(lines, 'record')}. Outline of each, by jq path:"
    return f"JSON Lines, {count(lines, 'line')}. Outline of a sample of {studied}, by jq path:"


def json_map(size: str, key: str) -> str:
    return f"object of {size} keys like {key}"


def json_optional(present: int, parents: int) -> str:
    return f" (in {present} of {parents})"


def json_sample(path: str, record: str) -> str:
    return f"Sample of {path}: {record}" if path else f"Sample record: {record}"


def json_failure(line: int, record: str) -> str:
    return f"Line {line}: {record}"


def json_more_failures(number: int) -> str:
    return f"and at least {number} more that failed"


def json_example(value: str) -> str:
    return f", e.g. {value}"


def json_excerpt(offset: int, text: str) -> str:
    return f"From byte {offset}: {text}"
