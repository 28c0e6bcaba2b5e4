"""Skips the text in which a pattern cannot match, by looking for plain words that any match must hold.

RE2 takes a step for each byte unless a pattern starts with a rare one. A search for a word is many times
faster, and most patterns that models send are a few words.
"""

import itertools

import stringzilla  # type: ignore[import-not-found]

from dsh.spill_policy.text import encode

# Shorter words are too common to help, and longer ones no rarer. Past this many, RE2 alone is as fast.
_SHORTEST, _LONGEST, _MOST = 3, 24, 12
_LOWER = bytes(range(256)).lower()
# The only other characters that RE2 takes for an ASCII letter: the Kelvin sign and the long s.
_ALIASES = {b"k": "\u212a".encode(), b"s": "\u017f".encode()}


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
    if fold:
        words = [word.lower() for word in words]
        words += [alias for letter, alias in _ALIASES.items() if any(letter in word for word in words)]
    return words


def _plain(token: str, fold: bool) -> str | None:
    """Return the character that a token stands for, if it matches no other."""
    if len(token) == 2 and token[0] == "\\" and not token[1].isalnum():
        return token[1]
    plain = len(token) == 1 and token not in ".^$()"
    return token if plain and (token.isascii() or not fold) else None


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
