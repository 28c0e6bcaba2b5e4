"""Finds a pattern's matches in the visible text of one step.

If the text holds JSON escapes, it is searched twice: as it is, and with them undone. The two sets of matches
are merged, and all are placed in the text as it is, which is also how they are shown.
"""

from collections.abc import Iterator
from typing import Any

from dsh.spill_agents._readback.grep.escapes import unescape
from dsh.spill_agents._readback.grep.literals import WordFinder
from dsh.spill_agents._readback.grep.pattern import Pattern, Span
from dsh.spill_agents._readback.grep.visible import Visible

# After a word, RE2 goes on for this many bytes, so that a common word does not mean a call for each line.
_STRETCH = 32 * 1024

Match = tuple[int, int, Any]
"""A start and an end in the visible text, and RE2's own match, which has the groups."""


class _Searcher:
    def __init__(self, pattern: Pattern, text: bytes) -> None:
        self._regex, self._text = pattern.regex, text
        self._words = WordFinder(pattern.words, text, fold=pattern.fold) if pattern.words else None

    def matches(self, start: int) -> Iterator[Match]:
        text = self._text
        # The last byte is a newline that no line follows, or a cut that `$` must not take for a line's end.
        last = len(text) - 1
        while start <= last:
            end = last
            if self._words is not None:
                if (word := self._words.next(start)) > last:
                    return
                start = max(start, text.rfind(b"\n", start, word) + 1)
                if (newline := text.find(b"\n", word + _STRETCH)) >= 0:
                    end = newline
            for match in self._regex.finditer(text, start, end):
                low, high = match.span()
                yield low, high, match
            start = end + 1


class Matcher:
    """Searches the `data` at offset `start`, which is the `last` of the artifact or not.

    Each search must start no earlier than the match that was found last.
    """

    def __init__(self, pattern: Pattern, data: bytes, start: int, *, last: bool) -> None:
        self.visible = Visible(data + b"\n" if last and not data.endswith(b"\n") else data, start)
        self.text = self.visible.text
        self.opens_line = start == 0
        self._stop = start + len(data)
        self._as_stored = _Searcher(pattern, self.text)
        self.unescaped = unescape(self.text, opens_line=self.opens_line) if pattern.may_be_escaped else None
        self._as_unescaped = _Searcher(pattern, self.unescaped.text) if self.unescaped else None
        # The next match of each search, kept so that a search with few matches is not repeated for each hit.
        self._ahead: list[Match | None] = [(-1, -1, None), (-1, -1, None)]

    def bounds(self, own: range, cursor: int) -> Span:
        """Return where in `text` a match may start, given the `own` stored offsets from `cursor` on."""
        end = self.visible.index(own.stop) if own.stop < self._stop else len(self.text)
        return self.visible.index(max(own.start, cursor)), end

    def matches(self, start: int) -> Iterator[Match]:
        """Yield the matches from `start` on, which do not overlap."""
        return self._as_stored.matches(start) if self.unescaped is None else self._merged(start)

    def find(self, start: int) -> Span | None:
        match = next(self.matches(start), None)
        return match and match[:2]

    def _merged(self, start: int) -> Iterator[Match]:
        while True:
            for side, search in enumerate((self._next_as_stored, self._next_unescaped)):
                if (ahead := self._ahead[side]) and ahead[0] < start:
                    self._ahead[side] = search(start)
            stored, unescaped = self._ahead
            match = self._better(stored, unescaped) if stored and unescaped else stored or unescaped
            if match is None:
                return
            yield match
            start = max(match[1], match[0] + 1)

    def _next_as_stored(self, start: int) -> Match | None:
        return next(self._as_stored.matches(start), None)

    def _next_unescaped(self, start: int) -> Match | None:
        assert self.unescaped
        assert self._as_unescaped
        for low, high, match in self._as_unescaped.matches(self.unescaped.from_source(start)):
            if (low := self.unescaped.to_source(low)) >= start:
                return low, self.unescaped.to_source(high), match
        return None

    def _better(self, stored: Match, unescaped: Match) -> Match:
        """Return the match that starts first, or else the longer."""
        # In `\nsaid`, a pattern for a word would otherwise take the `n` too.
        if stored[0] + 1 == unescaped[0] < stored[1] and self.text[stored[0] - 1 : stored[0]] == b"\\":
            return unescaped
        return min(unescaped, stored, key=lambda match: (match[0], -match[1]))
