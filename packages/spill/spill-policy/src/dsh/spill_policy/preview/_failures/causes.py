"""Reduces a line to its cause: the words that stay the same each time that one failure is reported."""

import re

# What varies between reports: UUIDs, hashes, ids of mixed letters and digits, and any number.
_VARYING = re.compile(
    rb"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    rb"|(?<![A-Za-z0-9])(?:[0-9a-f]{7,}+|(?=[a-f]*+\d)[0-9a-f]++|(?=[A-Za-z]*+\d++[A-Za-z])[A-Za-z0-9]{6,}+)"
    rb"(?![A-Za-z0-9])"
    rb"|\d++"
)

_ANY_ID = rb"(?:[A-Za-z0-9-]{6,80}+|[0-9a-f]{1,5}+)"


def cause_of(line: bytes) -> bytes:
    """Return the line with its ids, UUIDs, hashes, numbers and times each masked as `#`."""
    return _VARYING.sub(b"#", line.strip())


def pattern_of(cause: bytes) -> re.Pattern[bytes]:
    """Return a pattern for a cause at the end of a line. Unlike `cause_of`, it takes ids with no digit."""
    return re.compile(_ANY_ID.join(map(re.escape, cause.split(b"#"))) + rb"[ \t\r]*+$", re.MULTILINE)


def family_of(line: bytes) -> tuple[int, bytes]:
    """Return what messages share that differ only in a name: their number of words, and their ending."""
    words = line.split()
    return len(words), b" ".join(words[-2:]).translate(None, b"0123456789")
