"""Scores the pieces around the best hits.

A kind gives the *unit* around an offset: a function, a record or a passage, whole or in parts. A part scores
by BM25 for its own words, for those of its whole unit, and for any name above it that the intent mentions.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dsh.spill_policy.preview._pieces import Piece, Reading
from dsh.spill_policy.preview._relevance.hits import Hits
from dsh.spill_policy.preview._relevance.intent import Intent
from dsh.spill_policy.preview._relevance.terms import Query, query_of
from dsh.spill_policy.preview._relevance.weights import WEIGHTS

# The kind is asked for one unit for each so many bytes of the budget, within these bounds.
_BYTES_A_UNIT, _LEAST_UNITS, _MOST_UNITS = 32, 100, 400
_WITNESSES = 5  # the best matches, of which one must be convincing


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


def rank(reading: Reading, intent: Intent, max_bytes: int) -> Matches:
    """Return the pieces that match, for budgets up to `max_bytes`."""
    query = query_of(intent)
    if not query.terms:
        return NO_MATCHES
    hits = Hits(reading.content, query)
    units = list(_units(reading, hits, min(max(max_bytes // _BYTES_A_UNIT, _LEAST_UNITS), _MOST_UNITS)))
    if not units:
        return NO_MATCHES
    scored = sorted(_scores(query, hits, units), key=lambda match: (-match.score, match.piece.start))
    if not (best := scored[0].score):
        return NO_MATCHES
    matches = [
        match._replace(score=match.score / best) for match in scored if match.score >= WEIGHTS.least * best
    ]
    evidence = max(hits.evidence(_chain(match.piece)) for match in matches[:_WITNESSES])
    confidence = (evidence - WEIGHTS.chance) / (WEIGHTS.sure - WEIGHTS.chance)
    return Matches(matches, min(max(confidence, reading.least_share), 1))


def _scores(query: Query, hits: Hits, units: list[Sequence[Piece]]) -> Iterator[Match]:
    wholes = hits.scores([(parts[0].start, parts[-1].end) for parts in units])
    owns = iter(hits.scores([(part.start, part.end) for parts in units for part in parts]))
    for number, (parts, whole) in enumerate(zip(units, wholes, strict=True)):
        names = [query.names.get(above.name, 0) for above in _chain(parts[0]) if above.name]
        named = sum(min(weight, 2) / 2 * WEIGHTS.outer_name**depth for depth, weight in enumerate(names))
        own = [0, *islice(owns, len(parts)), 0]
        for at, part in enumerate(parts, 1):
            score = own[at] + WEIGHTS.neighbour * (own[at - 1] + own[at + 1]) + WEIGHTS.unit * whole + named
            yield Match(part, number, score * part.weight * len(parts) ** -WEIGHTS.long_unit)


def _chain(piece: Piece | None) -> Iterator[Piece]:
    while piece is not None:
        yield piece
        piece = piece.under


def _units(reading: Reading, hits: Hits, most: int) -> Iterator[Sequence[Piece]]:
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
        if (asked := asked + 1) == most:
            return
