"""Finds the nodes that report a failure: a JUnit `<failure>`, a `status: Failed`, a page's alert."""

import re
from collections.abc import Iterator
from itertools import islice

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import cause_of, whole_lines

_MOST_JUDGED = 2000
_LEAST_JUDGED = 4  # for each word in each block, however many were judged before
_BEFORE, _AFTER = 60, 200

_WORDS = tuple(
    map(re.compile, (rb"fail", rb"error", rb"fatal", rb"severe", rb"critical", rb"backoff", rb"- alert"))
)
_STATE = rb"\b(?:status|state|phase|result|outcome|conclusion|level|severity|reason)"
_FAILED = rb"(?:fail(?:ed|ure)?|\w*error|fatal|severe|critical|\w*backoff)"
_NOTHING = rb"(?:false|null|none|no|0)\b"
# These match lower case, and must match over one of the words.
_ELEMENT = re.compile(
    rb"<(?:failure|error)(?: |>(?!" + _NOTHING + rb"|</))|" + _STATE + rb"(?:=[\"']|>)" + _FAILED + rb"[\"'<]"
)
_LINE = re.compile(
    _STATE + rb": +[\"']?" + _FAILED + rb"[\"']? *\r?\n"
    rb"|(?<!\S)(?:failed|fatal|\w*error): ++(?!" + _NOTHING + rb"|[~\[{|>&*#\s]|\"\"|'')"
    rb"|- alert(?:dialog)?\b(?: \[.*\])?(?::| \")|- \[error\] "
)


def failures_in(content: Content, is_xml: bool) -> list[list[int]]:
    """Return an offset in each element or line that reports a failure, by cause, the rarest cause first."""
    causes: dict[bytes, list[int]] = {}
    for offset, text in _reports(content, *((_ELEMENT, b"<") if is_xml else (_LINE, b"\n"))):
        causes.setdefault(cause_of(text), []).append(offset)
    return sorted(causes.values(), key=len)


def _reports(content: Content, failure: re.Pattern[bytes], border: bytes) -> Iterator[tuple[int, bytes]]:
    left = _MOST_JUDGED
    for offset, block in whole_lines(content):
        lower, found = block.lower(), {}
        for word in _WORDS:
            for hit in islice(word.finditer(lower), max(left // 2, _LEAST_JUDGED)):
                left -= 1
                for report in failure.finditer(lower, max(hit.start() - _BEFORE, 0), hit.end() + _BEFORE):
                    if report.start() <= hit.start() < report.end():
                        found[lower.rfind(border, 0, hit.start())] = report.start()
        for at in sorted(found.values()):
            yield offset + at, block[at : at + _AFTER].partition(b"\n")[0].partition(b"</")[0]
