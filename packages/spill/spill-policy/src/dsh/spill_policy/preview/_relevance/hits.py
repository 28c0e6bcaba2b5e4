"""What the hits of a query are worth, one by one and within a range of the text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from math import hypot

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._pieces import Piece
from dsh.spill_policy.preview._relevance.search import CELL, rarity, search
from dsh.spill_policy.preview._relevance.terms import Query, Term
from dsh.spill_policy.preview._relevance.weights import WEIGHTS

_K1, _B = 1.2, 0.75  # the usual constants of BM25
_PAIR_GAP = 8  # the bytes between two terms that still stand side by side, as in "cause of death"


class Hits:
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
                self._evidence.append(WEIGHTS.name / length)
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
        return [offset for worth, offset in order if worth <= order[0][0] * WEIGHTS.least_hit]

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
