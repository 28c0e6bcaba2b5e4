"""The words that the model reads in a preview of JSON."""

from dsh.spill_policy.preview._wording import CUT, count

PYTHON = "Python repr"
HEADINGS = "Some headings in the text:"


def name(is_python: bool, is_sequence: bool, among_text: bool) -> str:
    """What the form is called."""
    form = PYTHON if is_python else "JSON"
    return (
        f"{'a sequence of ' * is_sequence}{form}{' values' * is_sequence}{' among other text' * among_text}"
    )


def title(is_python: bool, is_sequence: bool) -> str:
    form = PYTHON if is_python else "JSON"
    subject = (
        f"a sequence of {form} values, by jq path with slurp" if is_sequence else f"the {form}, by jq path"
    )
    return f"Parts of {subject}:"


def broken_title(is_python: bool, offset: int) -> str:
    form = PYTHON if is_python else "JSON"
    return f"The {form} is cut off or broken after byte {offset - 1}, so jq fails on it. Before that:"


def fields(path: str, text: str, line: int = 0) -> str:
    return f"{path} (line {line}): {text}" if line else f"{path}: {text}"


def path_in(line: str) -> str:
    """Return the path that a line of `fields` starts with."""
    return line.partition(": ")[0].partition(" (line ")[0]


def part(path_of_first: str, start: int, end: int) -> str:
    """Return the path of a slice of a list."""
    return f"{path_of_first.removesuffix('[0]')}[{start}:{end}]"


def heading(path: str, number: int, noun: str, exact: bool) -> str:
    return f"{path}: {'' if exact else 'at least '}{count(number, noun)}"


def constants(text: str, studied: int | None) -> str:
    """`studied` is the number of records that were compared, if that is not all of them."""
    return f"{'All' if studied is None else f'The first {studied} all'} have {text}"


def tally(path: str, counts: list[tuple[str, int]], studied: int | None) -> str:
    scope = "" if studied is None else f" in the first {studied}"
    return f"Counts of {path}{scope}: {', '.join(f'{value} {number}' for value, number in counts)}"


def columns(paths: list[str], is_map: bool) -> str:
    return f"{'key' if is_map else 'index'}: {', '.join(paths)}"


def other_keys(keys: list[str], more: bool) -> str:
    return f"Other keys: {', '.join(keys + [CUT] * more)}"


def failures(number: int) -> str:
    return f"At least {count(number, 'record')} with a failure:"


def excerpt(offset: int, text: str) -> str:
    return f"From byte {offset}: {text}"


def blob(size: int) -> str:
    return f"<{size} bytes of encoded data>"


def embedded(text: str) -> str:
    return f"<JSON in a string: {text}>"


def long_string(start: int, end: int) -> str:
    return f"the string in bytes {start}-{end - 1}"
