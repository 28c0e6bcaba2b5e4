"""Skips the text in which a pattern cannot match, by looking for plain words that any match must hold.

RE2 takes a step for each byte unless a pattern starts with a rare one. A search for a word is many times
faster, and most patterns that models send are a few words.

The words are first looked for in the stored bytes, since making the visible text costs more than searching
it. There a word may be split by something hidden, or spelled with JSON escapes; `Prefilter` allows for both.
"""

import itertools
import re
from collections.abc import Callable

import stringzilla  # type: ignore[import-not-found]

from dsh.spill_policy.text import HIDDEN_STARTS, encode

# Shorter words are too common to help, and longer ones no rarer. Past this many, RE2 alone is as fast.
_SHORTEST, _LONGEST, _MOST = 3, 24, 12
_LOWER = bytes(range(256)).lower()
# The only other characters that RE2 takes for an ASCII letter: the Kelvin sign and the long s.
_ALIASES = {b"k": "\u212a".encode(), b"s": "\u017f".encode()}
# What JSON writers leave as it is. Some escape any other character, even `<` and `+`.
NEVER_ESCAPED = re.compile(rb"[\w .,:;()\[\]{}-]+")
# A return is hidden only at the end of a line, so it never splits a word.
_SPECIAL = HIDDEN_STARTS.replace(b"\r", b"") + b"\\"
# Where a range may hold a word, it is narrowed down to parts of about this size.
_PART = 32 * 1024


def required_words(tokens: list[str], *, fold: bool) -> list[bytes]:
    """Return words of which each match of a valid pattern holds one, or none if there are no good ones.

    With `fold`, they are to be looked for in text whose ASCII letters are in lower case.
    """
    if any(token.startswith(r"\Q") for token in tokens):
        return []
    # For each alternative at the top level, its characters, with `None` wherever something else stands.
    branches: list[list[str | None]] = [[]]
    depth = 0
    for token in tokens:
        if depth == 0 and token == "|":
            branches.append([])
        elif depth == 0 and (token in ("?", "*", "+") or token[0] == "{"):
            branches[-1][-1:] = [None]
        elif not (token.startswith("(?") and token.endswith(")")):
            depth += (token[0] == "(") - (token == ")")
            branches[-1].append(_plain(token, fold) if depth == 0 else None)
    words = []
    for branch in branches:
        runs = ["".join(filter(None, run)) for _, run in itertools.groupby(branch, bool)]
        words.append(encode(max(runs, key=len, default=""))[:_LONGEST])
    if len(words) > _MOST or min(map(len, words)) < _SHORTEST:
        return []
    return _folded(words) if fold else words


def whole_words(tokens: list[str], *, fold: bool) -> list[bytes]:
    """Return the words that a pattern such as `error|failed` consists of, or none if it is anything more."""
    branches = [list(run) for is_bar, run in itertools.groupby(tokens, "|".__eq__) if not is_bar]
    plain = all(token not in "?*+" and _plain(token, fold) for branch in branches for token in branch)
    if not plain or len(branches) != tokens.count("|") + 1 or len(branches) > _MOST:
        return []
    words = [encode("".join(token[-1] for token in branch)) for branch in branches]
    return [word.lower() for word in words] if fold else words


def fold_case(text: bytes) -> bytes | None:
    """Return `text` with its ASCII letters in lower case, or `None` if other letters could match those."""
    if any(stringzilla.find(text, alias) >= 0 for alias in _ALIASES.values()):
        return None
    folded: bytes = stringzilla.translate(text, _LOWER)
    return folded


def _folded(words: list[bytes]) -> list[bytes]:
    words = [word.lower() for word in words]
    return words + [alias for letter, alias in _ALIASES.items() if any(letter in word for word in words)]


def _plain(token: str, fold: bool) -> str | None:
    """Return the character that a token stands for, if it matches no other."""
    if len(token) == 2 and token[0] == "\\" and not token[1].isalnum():
        return token[1]
    plain = len(token) == 1 and token not in ".^$()"
    return token if plain and (token.isascii() or not fold) else None


class Prefilter:
    """Rules out stored bytes whose visible text holds none of `words`, escaped or not."""

    def __init__(self, words: list[bytes], *, fold: bool) -> None:
        self._words, self._fold = words, fold
        self._unescaped_parts = [
            word if word in _ALIASES.values() else max(NEVER_ESCAPED.findall(word), key=len, default=b"")
            for word in words
        ]

    def narrow(self, data: bytes, start: int, end: int) -> range:
        """Return the whole lines of `data[start:end]` outside which there is no word."""
        if not self._words:
            return range(start, end)
        text = memoryview(data)[start:end]
        if self._fold:
            text = memoryview(stringzilla.translate(text, _LOWER))
        may_match = self._test_for(text)
        if not may_match(text):
            return range(end, end)
        cuts = [start]
        while cuts[-1] < end:
            cuts.append(data.find(b"\n", cuts[-1] + _PART, end) + 1 or end)
        parts = list(itertools.pairwise(cuts))

        def first(parts: list[tuple[int, int]]) -> tuple[int, int]:
            return next(
                (part for part in parts if may_match(text[part[0] - start : part[1] - start])), (end, end)
            )

        return range(first(parts)[0], first(parts[::-1])[1])

    def _test_for(self, text: memoryview) -> Callable[[memoryview], bool]:
        """Return a test for parts of `text`, which is only as lenient as the bytes in `text` demand."""
        special, at = b"", 0
        while (at := stringzilla.find_first_of(text, _SPECIAL.translate(None, special), at)) >= 0:
            special += text[at : at + 1]
            if b"\b" in special or len(special) > 6:
                return lambda _: True
        words = self._unescaped_parts if b"\\" in special else self._words
        splitters = [bytes([byte]) for byte in special.replace(b"\\", b"")]
        return lambda part: any(_may_hold(part, word, splitters) for word in words)


def _may_hold(text: memoryview, word: bytes, splitters: list[bytes]) -> bool:
    """Tell whether `word` may be in `text`, where hidden bytes, led by a splitter, can interrupt it."""
    if not word or stringzilla.find(text, word) >= 0:
        return True
    if not splitters or any(stringzilla.find(text, word[at : at + 1]) < 0 for at in range(len(word))):
        return False
    # A piece of the word that no splitter ever follows must be followed by the word's next byte.
    start = 0
    for end in range(1, len(word) + 1):
        piece = word[start:end]
        if stringzilla.find(text, piece) < 0:
            return False
        if any(stringzilla.find(text, piece + splitter) >= 0 for splitter in splitters):
            start = end
    return True


class WordFinder:
    """Finds the next of some words in one text, for offsets that never go down."""

    def __init__(self, words: list[bytes], text: bytes | memoryview, *, fold: bool) -> None:
        self._text = stringzilla.translate(text, _LOWER) if fold else text
        self._places = dict.fromkeys(words, -1)

    def next(self, start: int) -> int:
        """Return where the first word from `start` on begins, or the text's length."""
        for word, place in self._places.items():
            if place < start:
                found = stringzilla.find(self._text, word, start)
                self._places[word] = len(self._text) if found < 0 else found
        return min(self._places.values())
