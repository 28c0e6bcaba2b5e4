"""Turns a model's pattern into an RE2 program, which takes linear time and never crosses a line's end.

The pattern is split into tokens, rewritten so that it can run on many lines at once, and mined for plain
words that let a search skip most of the text.
"""

import re
from typing import NamedTuple

import re2

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.grep.escapes import INNER_NEWLINE
from dsh.spill_agents._readback.grep.literals import (
    NEVER_ESCAPED,
    Prefilter,
    WordFinder,
    required_words,
    whole_words,
)
from dsh.spill_policy.text import decode, encode

# RE2's worst case for each byte grows with the size of its program.
_MAX_PROGRAM = 20_000
# One unit of RE2's syntax: quoted text, an escape, a class, a count, a group's flags, or a character.
_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|\Z)
    | \\(?: [pPx]\{[^}]{0,40}\} | [pP]. | x.. | [0-7]{1,3} | . )
    | \[\^?+\]?+ (?: \[:\^?[a-z]+:\] | \\. | [^\]] )* \]?
    | \{[0-9]++,?[0-9]*+\} | \{,[0-9]++\}
    | \(\?[imsU-]*[:)]
    | .""",
    re.DOTALL | re.VERBOSE,
)
# A block of many lines is searched at once, so the ends of the text must mean the ends of a line.
_ANCHORS = {r"\A": "^", r"\z": "$", r"\Z": "$", "^": "^", "$": "$"}
_NEWLINE = rf"\x{INNER_NEWLINE.hex()}"
# In plain text, a newline or something that may have been copied from a JSON string matches either way.
_LITERAL_TOKEN = re.compile(r'\\[\\"nt]|.', re.DOTALL)
_EITHER_WAY = {
    "\n": _NEWLINE,
    r"\n": rf"(?:\\n|{_NEWLINE})",
    r"\t": r"(?:\\t|\t)",
    r"\"": r'\\?"',
    "\\\\": r"\\\\?",
}
_LEADING_PADDING = re.compile(r"\A(\(\?[imsU]+\))?(?:\(\?m:\^\))?\.\*\??+(?![*+?{])")
_BARE_CLASS = re.compile(r"\[:(?:alnum|alpha|blank|digit|lower|punct|space|upper|word|xdigit):\]")
_HIGH_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")

Span = tuple[int, int]


class Request(NamedTuple):
    """A pattern as the model sent it."""

    source: str
    ignore_case: bool
    literal: bool
    capture: bool = False
    """Whether the text of each match is wanted, as in a tally, and not only its place."""


class Pattern:
    """A compiled pattern. Threads can share it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        source, ignore_case, literal, capture = request
        if not source:
            raise SpillError(wording.EMPTY_PATTERN)
        if len(source) > _MAX_PROGRAM:
            raise SpillError(wording.PATTERN_TOO_LARGE)
        tokens = [] if literal else _TOKEN.findall(source)
        if r"\C" in tokens:
            raise SpillError(wording.bad_pattern(r"\C can split a character", r"\C"))
        if any(map(_BARE_CLASS.fullmatch, tokens)):
            raise SpillError(wording.BARE_CLASS)
        expression = _quote(decode(encode(source))) if literal else _rewrite(tokens, keep_padding=capture)
        options = re2.Options()
        options.case_sensitive = not ignore_case
        options.never_nl = True
        options.never_capture = not capture
        options.log_errors = False
        try:
            # Compiling holds the GIL, and with little memory it soon gives up on a pattern that is too large.
            for memory in (2**20, 8 * 2**20):
                options.max_mem = memory
                self.regex = re2.compile(encode(expression), options)
        except re2.error as error:
            raise _explain(decode(error.args[0]), source) from None
        self.size: int = self.regex.programsize
        if self.size > _MAX_PROGRAM:
            raise SpillError(wording.PATTERN_TOO_LARGE)
        units = _TOKEN.findall(expression)
        self.fold = ignore_case or any(unit.startswith("(?") and "i" in unit for unit in units)
        self.words = required_words(units, fold=self.fold)
        self.prefilter = Prefilter(self.words, fold=self.fold)
        self.whole_words = whole_words(units, fold=self.fold)
        """If the pattern is only a choice of plain words, those."""
        self.may_be_escaped = not (self.whole_words and all(map(NEVER_ESCAPED.fullmatch, self.whole_words)))
        """Whether undoing JSON escapes could give another match."""
        ungrouped = [unit for unit in units if unit[0] not in "()"]
        self._landmarks = self.words or required_words(ungrouped, fold=self.fold)
        self.unbounded = any(unit in ("*", "+") or unit.endswith(",}") for unit in units)
        """Whether a match may be of any length."""
        self.tip = _tip(source, tokens)
        """Why the pattern may have found nothing."""

    def landmark(self, text: bytes, match: Span) -> int | None:
        """Return where in a match the first of the pattern's plain words is, if it has any."""
        if not self._landmarks:
            return None
        finder = WordFinder(self._landmarks, memoryview(text)[slice(*match)], fold=self.fold)
        return match[0] + finder.next(0)


def _quote(text: str) -> str:
    return "".join(_EITHER_WAY.get(token) or re.escape(token) for token in _LITERAL_TOKEN.findall(text))


def _rewrite(tokens: list[str], *, keep_padding: bool) -> str:
    # A `.*` at either end selects the same lines without it, and in a long line would hide the place.
    for padding in ([".", "*"], [".", "*", "$"]):
        if tokens[-len(padding) :] == padding and not keep_padding:
            tokens = tokens[: -len(padding)]
    source = "".join(map(_rewrite_token, tokens))
    return source if keep_padding else _LEADING_PADDING.sub(r"\1", source)


def _rewrite_token(token: str) -> str:
    if token in _ANCHORS:
        return f"(?m:{_ANCHORS[token]})"
    if token[0] == "{":
        # RE2 alone takes `{,2}` for plain text.
        return token.replace("{,", "{0,")
    if token in ("\n", r"\n", "\\\n"):
        return _NEWLINE
    if token[0] == "[" and token[-2:] != "-]" and r"\n" in re.findall(r"\\.", token):
        return token[:-1] + _NEWLINE + token[-1]
    return token


def _tip(source: str, tokens: list[str]) -> str:
    if tip := wording.tip([*source, *tokens]):
        return tip
    if not source.isascii() and (r"\b" in tokens or r"\w" in tokens):
        return wording.ASCII_TIP
    return wording.BYTE_TIP if _HIGH_BYTE.search(source) else ""


def _explain(fault: str, source: str) -> SpillError:
    if "too large" in fault:
        return SpillError(wording.PATTERN_TOO_LARGE)
    fault = fault.replace("(?m:^)", "^").replace("(?m:$)", "$")
    culprit = fault.partition(": ")[2]
    return SpillError(wording.bad_pattern(fault, source[max(source.rfind(culprit), 0) :]))
