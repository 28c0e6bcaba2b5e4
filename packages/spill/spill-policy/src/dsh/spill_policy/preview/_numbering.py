"""The line numbers that a tool puts before each line of a file, as `cat -n`, `grep -n` and editors do."""

import re
from itertools import pairwise

_NUMBER = re.compile(rb" {0,8}L?(\d{1,7})(?:\t|\xe2\x86\x92| ?(?:[|:-]|\xe2\x94\x82) ?| |\r?$)")
_SAMPLE_LINES = 60


def is_numbered(lines: list[bytes]) -> bool:
    """Tell whether most lines start with a number that is one more than the last."""
    numbers = [int(found[1]) if (found := _NUMBER.match(line)) else -9 for line in lines[:_SAMPLE_LINES]]
    return sum(above + 1 == below for above, below in pairwise(numbers)) > len(numbers) // 2


def without_numbers(lines: list[bytes]) -> list[bytes]:
    return [line[found.end() :] if (found := _NUMBER.match(line)) else line for line in lines]


def number_of(line: bytes) -> int | None:
    return int(found[1]) if (found := _NUMBER.match(line)) else None
