"""Paths with a size or a count before each, as from `du` and `wc`: the largest, wherever they stand."""

import re
from collections.abc import Sequence
from heapq import nlargest

from dsh.spill_policy.preview._kinds.listing.readings import ListingReading
from dsh.spill_policy.preview._kinds.listing.scan import Line, Scan
from dsh.spill_policy.preview._pieces import Note, Piece, Quote
from dsh.spill_policy.preview._wording import count
from dsh.spill_policy.text import decode, visible

_SIZE = re.compile(rb" *+(\d{1,30}(?:[.,]\d+)?)([KMGT]?)")
_SHORT_LINE = 16


class SizesReading(ListingReading):
    unit = "path"

    def __init__(self, scan: Scan, max_bytes: int) -> None:
        super().__init__(scan)
        entries = (entry for run in scan.runs for entry in scan.entries(run, run.end - run.start))
        largest = nlargest(max_bytes // _SHORT_LINE, entries, key=_size)
        lines = count(sum(run.size for run in scan.runs), "line")
        summary = self._summary(f"Listing of sizes or counts, in {self._at_least}{lines}")
        title = Note(f"{summary}. The largest{'' if scan.is_whole else ' of those'}:", urgent=True)
        self._pieces = [title, *self._strays(max_bytes)]
        for rank, (_, _, line) in enumerate(largest):
            self._pieces.append(Note(decode(visible(line)), rank, rank, under=title))

    def around(self, offset: int) -> Sequence[Piece]:
        start, end, _ = self._scan.line_at(offset)[1]
        return [Quote(start, end)]


def _size(entry: Line) -> float:
    found = _SIZE.match(entry[2])
    return float(found[1].replace(b",", b".")) * 1024.0 ** b" KMGT".find(found[2]) if found else 0
