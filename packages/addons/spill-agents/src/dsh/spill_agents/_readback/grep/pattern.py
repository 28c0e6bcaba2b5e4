"""Turns a model's pattern into a matcher that takes linear time and never crosses a line's end."""

import re
from collections.abc import Callable

import re2
import stringzilla  # type: ignore[import-not-found]

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.grep.literals import WordFinder, required_words
from dsh.spill_policy.text import HIDDEN_STARTS, decode, encode

# RE2's worst case for each byte grows with the size of its program.
_MAX_PROGRAM = 20_000
# After a word, RE2 goes on for this many bytes, so that a common word does not mean a call for each line.
_STRETCH = 32 * 1024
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
_LEADING_PADDING = re.compile(r"\A(\(\?[imsU]+\))?(?:\(\?m:\^\))?\.\*\??+(?![*+?{])")
_BARE_CLASS = re.compile(r"\[:(?:alnum|alpha|blank|digit|lower|punct|space|upper|word|xdigit):\]")
_HIGH_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")

Span = tuple[int, int]


class Pattern:
    """A compiled pattern. Threads can share it."""

    def __init__(self, source: str, *, ignore_case: bool, literal: bool) -> None:
        if not source:
            raise SpillError(wording.EMPTY_PATTERN)
        if len(source) > _MAX_PROGRAM:
            raise SpillError(wording.PATTERN_TOO_LARGE)
        tokens = [] if literal else _TOKEN.findall(source)
        if r"\C" in tokens:
            raise SpillError(wording.bad_pattern(r"\C can split a character", r"\C"))
        if any(map(_BARE_CLASS.fullmatch, tokens)):
            raise SpillError(wording.BARE_CLASS)
        expression = source if literal else _rewrite(tokens)
        options = re2.Options()
        options.case_sensitive = not ignore_case
        options.literal = literal
        options.never_nl = options.never_capture = True
        options.log_errors = False
        try:
            # Compiling holds the GIL, and with little memory it soon gives up on a pattern that is too large.
            for memory in (2**20, 8 * 2**20):
                options.max_mem = memory
                self._regex = re2.compile(encode(expression), options)
        except re2.error as error:
            raise _explain(decode(error.args[0]), source) from None
        self.size: int = self._regex.programsize
        if self.size > _MAX_PROGRAM:
            raise SpillError(wording.PATTERN_TOO_LARGE)
        units = _TOKEN.findall(re.escape(source) if literal else expression)
        self._fold = ignore_case or any(unit.startswith("(?") and "i" in unit for unit in units)
        self._words = required_words(units, fold=self._fold)
        ungrouped = [unit for unit in units if unit[0] not in "()"]
        self._landmarks = self._words or required_words(ungrouped, fold=self._fold)
        self.unbounded = any(unit in ("*", "+") or unit.endswith(",}") for unit in units)
        """Whether a match may be of any length."""
        self.tip = _tip(source, tokens)
        """Why the pattern may have found nothing."""

    def first_chance(self, data: bytes, start: int, end: int) -> int:
        """Return quickly an offset in part of the stored bytes before which no match starts."""
        if not self._words or stringzilla.find_first_of(data, HIDDEN_STARTS, start, end) >= 0:
            return start
        word = start + WordFinder(self._words, memoryview(data)[start:end], fold=self._fold).next(0)
        return max(start, data.rfind(b"\n", start, word) + 1) if word < end else end

    def landmark(self, text: bytes, match: Span) -> int | None:
        """Return where in a match the first of the pattern's plain words is, if it has any."""
        if not self._landmarks:
            return None
        finder = WordFinder(self._landmarks, memoryview(text)[slice(*match)], fold=self._fold)
        return match[0] + finder.next(0)

    def searcher(self, text: bytes) -> Callable[[int], Span | None]:
        """Return a function that finds the first match from an offset on. The offsets must never go down."""
        # The last byte is a newline that no line follows, or a cut that `$` must not take for a line's end.
        last = len(text) - 1
        words = WordFinder(self._words, text, fold=self._fold) if self._words else None

        def search(start: int) -> Span | None:
            while start <= last:
                end = last
                if words is not None:
                    if (word := words.next(start)) > last:
                        return None
                    start = max(start, text.rfind(b"\n", start, word) + 1)
                    if (newline := text.find(b"\n", word + _STRETCH)) >= 0:
                        end = newline
                if match := self._regex.search(text, start, end):
                    return match.start(), match.end()
                start = end + 1
            return None

        return search


def _rewrite(tokens: list[str]) -> str:
    # A `.*` at either end selects the same lines without it, and in a long line would hide the place.
    for padding in ([".", "*"], [".", "*", "$"]):
        if tokens[-len(padding) :] == padding:
            tokens = tokens[: -len(padding)]
    # RE2 alone takes `{,2}` for plain text.
    tokens = [token.replace("{,", "{0,") if token[0] == "{" else token for token in tokens]
    source = "".join(f"(?m:{_ANCHORS[token]})" if token in _ANCHORS else token for token in tokens)
    return _LEADING_PADDING.sub(r"\1", source)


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
