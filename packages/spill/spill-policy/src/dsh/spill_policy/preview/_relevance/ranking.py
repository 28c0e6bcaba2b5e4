"""Scores the pieces around the best hits.

A kind gives the *unit* around an offset: a function, a record or a passage, whole or in parts. A part scores
by BM25 for its own words, for those of its whole unit, and for any name above it that the intent mentions.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from math import hypot
from typing import NamedTuple

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._pieces import Piece, Quote, Reading
from dsh.spill_policy.preview._relevance.intent import Intent
from dsh.spill_policy.preview._relevance.search import CELL, rarity, search
from dsh.spill_policy.preview._relevance.terms import Query, Term, query_of
from dsh.spill_policy.preview._relevance.weights import WEIGHTS

_MOST_UNITS = 200
_WITNESSES = 5  # the best matches, of which one must be convincing
_K1, _B = 1.2, 0.75  # the usual constants of BM25
_PAIR_GAP = 8  # the bytes between two terms that still stand side by side, as in "cause of death"


class Match(NamedTuple):
    piece: Piece
    unit: int
    """The same for all parts of one function, record or passage."""
    score: float
    """A share of the best score."""


class Matches(NamedTuple):
    best_first: Sequence[Match]
    confidence: float
    """From 0 to 1: how sure it is that the best match is not there by chance."""

    def good_units(self) -> set[int]:
        """Return the units that match nearly as well as the best."""
        return {match.unit for match in self.best_first if match.score >= 0.5}


NO_MATCHES = Matches((), 0)


def rank(reading: Reading, intent: Intent) -> Matches:
    query = query_of(intent)
    if not query.terms:
        return NO_MATCHES
    hits = _Hits(reading.content, query)
    units = list(_units(reading, hits))
    if not units:
        return NO_MATCHES
    scored = sorted(_scores(query, hits, units), key=lambda match: (-match.score, match.piece.start))
    if not (best := scored[0].score):
        return NO_MATCHES
    matches = [
        match._replace(score=match.score / best) for match in scored if match.score >= WEIGHTS.least * best
    ]
    evidence = max(hits.evidence(_chain(match.piece)) for match in matches[:_WITNESSES])
    return Matches(matches, min(max((evidence - WEIGHTS.chance) / (WEIGHTS.sure - WEIGHTS.chance), 0), 1))


def _scores(query: Query, hits: "_Hits", units: list[Sequence[Piece]]) -> Iterator[Match]:
    wholes = hits.scores([(parts[0].start, parts[-1].end) for parts in units])
    owns = iter(hits.scores([(part.start, part.end) for parts in units for part in parts]))
    for number, (parts, whole) in enumerate(zip(units, wholes, strict=True)):
        names = [query.names.get(above.name, 0) for above in _chain(parts[0]) if above.name]
        named = sum(min(weight, 2) / 2 * WEIGHTS.outer_name**depth for depth, weight in enumerate(names))
        own = [0, *islice(owns, len(parts)), 0]
        for at, part in enumerate(parts, 1):
            score = own[at] + WEIGHTS.neighbour * (own[at - 1] + own[at + 1]) + WEIGHTS.unit * whole + named
            weight = part.weight if isinstance(part, Quote) else 1
            yield Match(part, number, score * weight * len(parts) ** -WEIGHTS.long_unit)


def _chain(piece: Piece | None) -> Iterator[Piece]:
    while piece is not None:
        yield piece
        piece = piece.under


def _units(reading: Reading, hits: "_Hits") -> Iterator[Sequence[Piece]]:
    """Yield the units around the best hits, each once."""
    starts: list[int] = []
    ends: list[int] = []
    asked = 0
    for offset in hits.best_first():
        at = bisect_right(starts, offset)
        if at and offset < ends[at - 1]:
            continue
        if parts := reading.around(offset):
            start, end = min(parts[0].start, offset), max(parts[-1].end, offset + 1)
            at = bisect_left(starts, start)
            if starts[at : at + 1] == [start]:
                ends[at] = max(ends[at], end)
            else:
                starts.insert(at, start)
                ends.insert(at, end)
                yield parts
        if (asked := asked + 1) == _MOST_UNITS:
            return


class _Hits:
    """Where the query's terms, pairs of terms and line numbers are, and what each is worth."""

    def __init__(self, content: Content, query: Query) -> None:
        found = search(content, query.terms)
        numbers = {term: number for number, term in enumerate(query.terms)}
        self._worths = [term.weight * found.rarity[term] for term in query.terms]
        # The last figure keeps the arguments alone from counting as much as a task.
        length = hypot(*(term.weight for term in query.terms), WEIGHTS.arguments)
        self._evidence = [
            # A word that is everywhere in the text is no evidence for any one piece.
            term.weight * (WEIGHTS.name if term.is_name else 1) * min(found.rarity[term], 1) / length
            for term in query.terms
        ]
        places = [(hit.start, numbers[hit.term]) for hit in found.hits]
        pairs: defaultdict[tuple[Term, Term], list[int]] = defaultdict(list)
        found.hits.sort(key=lambda hit: (hit.start, -hit.end))
        for first, second in pairwise(found.hits):
            if second.start - first.end <= _PAIR_GAP and (first.term, second.term) in query.pairs:
                pairs[first.term, second.term].append(first.start)
        for pair, starts in pairs.items():
            places += ((start, len(self._worths)) for start in starts)
            self._worths.append(WEIGHTS.pair * query.pairs[pair] * rarity(len(starts), content.size))
            self._evidence.append(query.pairs[pair] * min(rarity(len(starts), content.size), 1) / length)
        for line in dict.fromkeys(query.lines):
            if 1 < line <= content.line_count:
                places.append((content.line_start(line), len(self._worths)))
                self._worths.append(WEIGHTS.line * rarity(1, content.size))
                self._evidence.append(0)
        places.sort()
        self._offsets = [offset for offset, _ in places]
        self._keys = [key for _, key in places]

    def best_first(self) -> list[int]:
        """Return the offsets of the hits: the rarest first, and those among the most others."""
        cells: defaultdict[int, float] = defaultdict(float)
        for cell, key in dict.fromkeys(
            zip([offset // CELL for offset in self._offsets], self._keys, strict=True)
        ):
            cells[cell] += self._worths[key]
        worths = self._worths
        order = sorted(
            (-cells[offset // CELL] - 2 * worths[key], offset)
            for offset, key in zip(self._offsets, self._keys, strict=True)
        )
        return [offset for _, offset in order]

    def scores(self, ranges: list[tuple[int, int]]) -> list[float]:
        """Return the BM25 score of each range, as a share of the best."""
        usual_size = sum(end - start for start, end in ranges) / len(ranges) or 1
        scores = []
        for start, end in ranges:
            half = _K1 * (1 - _B + _B * (end - start) / usual_size)
            keys = self._keys_in(start, end)
            counts = ((key, keys.count(key)) for key in dict.fromkeys(keys))
            scores.append(sum(self._worths[key] * count / (count + half) for key, count in counts))
        best = max(scores) or 1
        return [score / best for score in scores]

    def evidence(self, pieces: Iterable[Piece]) -> float:
        """Return how much of the query some pieces hold, allowing for a long query's hits by chance."""
        keys = {key for piece in pieces for key in self._keys_in(piece.start, piece.end)}
        return sum(self._evidence[key] for key in sorted(keys))

    def _keys_in(self, start: int, end: int) -> list[int]:
        return self._keys[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]
