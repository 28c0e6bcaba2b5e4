"""Finds a query's terms in the stored bytes, with a bounded amount of work and memory.

Each term costs one pass over the text. A small text is searched for all of them. A large one is searched for
the few that a sample shows to be rare, and then the places where those gather are searched for the rest.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from math import log, sqrt
from typing import NamedTuple

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._relevance.terms import Form, Term

CELL = 256
"""Hits are counted in cells of this many bytes. A term is as rare as the cells that hold it."""

_SMALL = 256 * 1024
_SEARCHED_BYTES = 64 * 2**20  # the passes over a large text cover this much in all ...
_LEAST_PASSES = 6  # ... but there are at least this many
_SAMPLES, _SAMPLE_BYTES = 32, 2048
_REGIONS, _REGION_BYTES = 48, 4096
_HITS_OF_A_TERM = 1024
_HITS_IN_SMALL, _HITS_IN_LARGE = 6000, 8000  # for all terms together
_HITS_IN_SAMPLE = 32
_OVERLAP = 128

# These see the text in its own case.
_WORD_START = re.compile(
    rb"(?<![A-Za-z0-9])"
    rb"|(?<=[a-z0-9])[A-Z]|(?<=[A-Z])[A-Z][a-z]|(?<=[0-9])[a-z]|(?<=[A-Za-z])[0-9]{3}"  # inside an identifier
    rb"|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=\[K)"  # after a JSON escape or a colour code, which end in a letter
)
_WORD_END = rb"(?:(?<![A-Z])(?![a-z])|(?![A-Za-z])|(?=[A-Z][a-z]))"
_ENDINGS = rb"(?i:[bdglmnprt]?(?:ing|ed)|e?s|e|y|ie[sd])?"
_SHORT_STEM_END = re.compile(_ENDINGS + _WORD_END)
_LONG_STEM_END = re.compile(rb"(?:[a-z]{0,6}|[A-Z]{0,6})" + _WORD_END)
_WHOLE_END = re.compile(rb"(?<=[0-9])(?![0-9])|(?<![0-9])s?" + _WORD_END)
_JOINED = re.compile(rb"(?<=[A-Za-z]{3})")
_LONG_STEM = 5


class Hit(NamedTuple):
    start: int
    end: int
    term: Term


class Found(NamedTuple):
    hits: list[Hit]
    rarity: dict[Term, float]


def search(content: Content, terms: Sequence[Term]) -> Found:
    if content.size > _SMALL:
        return _search_large(content, terms)
    text = _Text(0, content.read(0, content.size))
    found, left = Found([], {}), _HITS_IN_SMALL
    counts = {term: text.count(term) for term in terms}
    # The rarest go first, so the terms that the limit on work leaves out are those that tell the least.
    for term in sorted(terms, key=counts.__getitem__):
        left -= min(counts[term], _HITS_OF_A_TERM)
        hits, searched = (
            text.find(term, _HITS_OF_A_TERM) if counts[term] and left >= 0 else ([], content.size)
        )
        found.hits.extend(hits)
        found.rarity[term] = rarity(_cells(hits) * content.size / max(searched, 1), content.size)
    return found


def rarity(cells: float, size: int) -> float:
    """Return BM25's inverse document frequency of a term that this many cells hold."""
    return log(1 + max(size / CELL - cells + 0.5, 0.5) / (cells + 0.5))


def _search_large(content: Content, terms: Sequence[Term]) -> Found:
    starts = (content.size * number // _SAMPLES for number in range(_SAMPLES))
    sample = _Text(0, b"\n".join(content.read(start, _SAMPLE_BYTES) for start in starts))
    cells: dict[Term, float] = {}
    for term in terms:
        hits, searched = sample.find(term, _HITS_IN_SAMPLE)
        cells[term] = _cells(hits) * content.size / max(searched, 1)

    def promise(term: Term) -> float:
        # A term that is common in the sample cannot single a place out.
        return (
            term.weight
            * (1 + term.is_name)
            * sqrt(min(len(term.text), 8))
            * rarity(cells[term], content.size)
        )

    sought, passes = [], max(_SEARCHED_BYTES // content.size, _LEAST_PASSES)
    for term in sorted(terms, key=promise, reverse=True):
        if passes > 0:
            sought.append(term)
            passes -= len(term.spellings(sample.has_escapes))
    most = _HITS_IN_LARGE // max(len(sought), 1)
    share = max(most * _SMALL // 4 // content.size, 2)
    everywhere: dict[Term, list[Hit]] = {term: [] for term in sought}
    for text in _blocks(content):
        for term, hits in everywhere.items():
            # Half of a term's hits may be anywhere, and the other half are spread over the blocks.
            hits += text.find(term, max(most // 2 - len(hits), share))[0]
    for term, hits in everywhere.items():
        cells[term] = max(_cells(hits), cells[term] if len(hits) >= most // 2 else 0)
    # A term that the sample lacks may still be in a few cells.
    unseen = content.size / len(sample.data) / 4
    rarities = {term: rarity(cells[term] or unseen, content.size) for term in terms}

    found = {hit for hits in everywhere.values() for hit in hits}
    most = len(found) + _HITS_IN_SMALL
    for start in _best_regions(found, rarities):
        if len(found) > most:
            break
        start = max(start - _REGION_BYTES // 4, 0)
        text = _Text(start, content.read(start, _REGION_BYTES * 3 // 2))
        found.update(hit for term in terms for hit in text.find(term, _REGION_BYTES // CELL * 2)[0])
    return Found(sorted(found, key=lambda hit: (hit.start, hit.term.text, hit.term.form.value)), rarities)


def _best_regions(hits: Iterable[Hit], rarities: dict[Term, float]) -> list[int]:
    scores: Counter[int] = Counter()
    for region, term in {(hit.start // _REGION_BYTES, hit.term) for hit in hits}:
        # Whole numbers add up the same in any order.
        scores[region] += int(term.weight * rarities[term] * 1000)
    best = nlargest(_REGIONS, scores, key=lambda region: (scores[region], -region))
    return [region * _REGION_BYTES for region in best]


def _cells(hits: list[Hit]) -> int:
    return len({hit.start // CELL for hit in hits})


class _Text:
    """Some stored bytes, ready to search. Only hits that start from `first` up to `last` count."""

    def __init__(self, offset: int, data: bytes, first: int = 0, last: int | None = None) -> None:
        self.data = data
        self.has_escapes = b"\\" in data and b"\\u" in data
        self._offset, self._lower = offset, data.lower()
        self._first, self._last = first, len(data) if last is None else last

    def count(self, term: Term) -> int:
        """Return how often a term's bytes occur, inside other words too."""
        return sum(map(self._lower.count, term.spellings(self.has_escapes)))

    def find(self, term: Term, most: int) -> tuple[list[Hit], int]:
        """Return up to `most` hits of each spelling, and how many bytes were searched to get them."""
        data, find, offset, last = self.data, self._lower.find, self._offset, self._last
        hits: list[Hit] = []
        searched = len(data)
        is_anywhere, starts_word = term.form is Form.ANYWHERE, _WORD_START.match
        ending = _WHOLE_END if term.form is Form.WHOLE else _LONG_STEM_END
        if term.form is Form.STEM and len(term.text) < _LONG_STEM and term.text.isascii():
            ending = _SHORT_STEM_END
        # A long word may also be the end of one that runs two together, such as `MAXHEADERS`.
        may_end_word = term.form is Form.STEM and len(term.text) >= _LONG_STEM
        for spelling in term.spellings(self.has_escapes):
            size, at, left = len(spelling), self._first - 1, 4 * most
            while 0 <= (at := find(spelling, at + 1)) < last:
                if is_anywhere:
                    hits.append(Hit(offset + at, offset + at + size, term))
                    left -= 3
                elif (starts_word(data, at) and (end := ending.match(data, at + size))) or (
                    may_end_word
                    and _JOINED.match(data, at)
                    and (end := _SHORT_STEM_END.match(data, at + size))
                ):
                    hits.append(Hit(offset + at, offset + end.end(), term))
                    left -= 3
                # A match inside another word is work too, though less.
                if (left := left - 1) <= 0:
                    searched = min(searched, at + size)
                    break
        return hits, searched


def _blocks(content: Content) -> Iterator[_Text]:
    """Yield the content in blocks that overlap, so that each hit is whole in one of them."""
    offset, kept = 0, b""
    for block in content.blocks():
        data = kept + block
        is_last = offset + len(data) == content.size
        first = len(kept) // 2 if offset else 0
        yield _Text(offset, data, first, None if is_last else len(data) - _OVERLAP)
        kept = data[-2 * _OVERLAP :]
        offset += len(data) - len(kept)
