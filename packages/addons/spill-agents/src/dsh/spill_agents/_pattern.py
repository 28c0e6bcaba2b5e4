"""Turns a model's pattern into a matcher that takes linear time and never crosses a line's end."""

import re

import re2

from dsh.spill import SpillError
from dsh.spill_agents import _wording
from dsh.spill_policy.text import decode, encode

# RE2's worst case for each byte grows with the size of its program.
_MAX_PROGRAM = 20_000
# One unit of RE2's syntax: quoted text, an escape, a class, a group's flags, or a character.
_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|\Z)|\\.|\[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|[^\]])*+\]?|\(\?[imsU-]+[:)]|.", re.DOTALL
)
# A block of many lines is searched at once, so the ends of the text must mean the ends of a line.
_ANCHORS = {r"\A": "^", r"\z": "$", r"\Z": "$", "^": "^", "$": "$"}
_LEADING_PADDING = re.compile(r"\A(\(\?[imsU]+\))?(?:\(\?m:\^\))?\.\*\??+(?![*+?{])")

Span = tuple[int, int]


class Pattern:
    """A compiled pattern. Threads can share it."""

    def __init__(self, source: str, *, ignore_case: bool, literal: bool) -> None:
        if not source:
            raise SpillError(_wording.EMPTY_PATTERN)
        if len(source) > _MAX_PROGRAM:
            raise SpillError(_wording.PATTERN_TOO_LARGE)
        tokens = [] if literal else _TOKEN.findall(source)
        if r"\C" in tokens:
            raise SpillError(_wording.bad_pattern(r"\C can split a character", r"\C"))
        expression = source if literal else _rewrite(tokens)
        options = re2.Options()
        options.case_sensitive = not ignore_case
        options.literal = literal
        options.never_nl = options.never_capture = True
        options.log_errors = False
        try:
            self._regex = re2.compile(encode(expression), options)
        except re2.error as error:
            raise _explain(decode(error.args[0]), source) from None
        self.size: int = self._regex.programsize
        if self.size > _MAX_PROGRAM:
            raise SpillError(_wording.PATTERN_TOO_LARGE)
        self.unbounded = not literal and (
            ",}" in expression or not {"*", "+"}.isdisjoint(_TOKEN.findall(expression))
        )
        """Whether a match may be of any length."""
        self.tip = ""
        """Why the pattern may have found nothing."""
        if "\n" in source or r"\n" in tokens:
            self.tip = _wording.ONE_LINE_TIP
        elif r"\|" in tokens:
            self.tip = _wording.BAR_TIP

    def search(self, text: bytes, start: int, end: int) -> Span | None:
        """Return the first match between `start` and `end`. Anchors see the text on either side."""
        match = self._regex.search(text, start, end) if start <= end else None
        return None if match is None else match.span()


def _rewrite(tokens: list[str]) -> str:
    # A `.*` at either end selects the same lines without it, and in a long line would hide the place.
    for padding in ([".", "*"], [".", "*", "$"]):
        if tokens[-len(padding) :] == padding:
            tokens = tokens[: -len(padding)]
    source = "".join(f"(?m:{_ANCHORS[token]})" if token in _ANCHORS else token for token in tokens)
    return _LEADING_PADDING.sub(r"\1", source)


def _explain(fault: str, source: str) -> SpillError:
    if "too large" in fault:
        return SpillError(_wording.PATTERN_TOO_LARGE)
    fault = fault.replace("(?m:^)", "^").replace("(?m:$)", "$")
    culprit = fault.partition(": ")[2]
    return SpillError(_wording.bad_pattern(fault, source[max(source.rfind(culprit), 0) :]))
