"""The pieces of a listing. Paths and hits are notes, so that each costs one line and no gap marker."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import islice

from dsh.spill_policy.preview._kinds.listing import strays
from dsh.spill_policy.preview._kinds.listing.folders import Folders, folder_of
from dsh.spill_policy.preview._kinds.listing.forms import Run
from dsh.spill_policy.preview._kinds.listing.scan import Line, Scan
from dsh.spill_policy.preview._kinds.plain import label
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._wording import CUT, count
from dsh.spill_policy.text import char_start, decode, encode, visible

# The shares of the budget: for the folders that stay whatever the intent, and for all folders.
_TOP_SHARE, _FOLDER_SHARE = 0.08, 0.2
# If the files with hits fit in this share, all are listed, and the intent only chooses among their lines.
_FILES_SHARE = 0.7
_STRAY_BYTES = 500  # one stray line is offered for each this many bytes of budget
_BATCH = 8  # a folder's paths are compared this many at a time
_END_BYTES = 200
_HIT_BYTES = 140
_HIT_WORTH = 0.5  # among many files, another file's path tells more than a line of this one
_NUMBER = re.compile(rb"(?:\d+[:-])?")
_SEPARATOR = re.compile(r"[/\\]")


class ListingReading(Reading):
    def __init__(self, scan: Scan) -> None:
        super().__init__(scan.content)
        self._scan = scan
        self._at_least = "" if scan.is_whole else "at least "

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """A part of a path is of no use, so each end is whole lines, unless they are long."""
        (head, tail), size = super().ends(max_bytes), self.content.size
        start, end, _ = self._scan.line_at(min(head.end, size - 1))[1]
        if end - start < _END_BYTES:
            head = Quote(0, start or end)
        start, end, _ = self._scan.line_at(max(tail.start - 1, 0))[1]
        if end - start < _END_BYTES:
            tail = Quote(end if end < size else start, size)
        return [head, tail]

    def _summary(self, text: str) -> str:
        others = len(self._scan.strays)
        return f"{text}, and {self._at_least}{count(others, 'other line')}" if others else text

    def _strays(self, max_bytes: int) -> Iterator[Quote]:
        return islice(strays.quotes(self._scan), max(max_bytes // _STRAY_BYTES, 1))


class _RollUpReading(ListingReading):
    least_share = 1.0

    def __init__(self, scan: Scan, folders: Folders) -> None:
        super().__init__(scan)
        self._folders = folders

    def _opening(self, summary: str, max_bytes: int, *, by_folder: bool) -> Iterator[Piece]:
        """Yield the summary, the stray lines and the roll-up."""
        summary = self._summary(summary)
        largest = self._folders.largest() if by_folder else iter(())
        title = Note(
            summary + (". The largest folders:" if len(self._folders.sizes) > 1 and by_folder else "."),
            urgent=True,
        )
        yield title
        yield from self._strays(max_bytes)
        chosen, size = [], 0
        for folder, total in largest:
            text = f"{_shown(folder)} ({self._at_least}{total})"
            chosen.append((folder, text, size < _TOP_SHARE * max_bytes))
            if (size := size + len(text)) > _FOLDER_SHARE * max_bytes:
                break
        order = {folder: at for at, (folder, *_) in enumerate(sorted(chosen))}
        for folder, text, urgent in chosen:
            yield Note(text, order[folder], order[folder], under=title, urgent=urgent)

    def _path(self, text: str, path: bytes, start: int, end: int, group: Note, urgent: bool = False) -> Note:
        """The intent may name the file, or its folder: a tree does not repeat that on the file's line."""
        *_, outer, inner, name = ["", "", *_SEPARATOR.split(decode(path).rstrip("/"))]
        above = Note("", start, start, under=Note("", start, start, under=group, name=outer), name=inner)
        # A good match can make up for a bad place.
        weight = math.sqrt(self._folders.worth(path))
        return Note(text, start, end, under=above, name=name.partition(".")[0], weight=weight, urgent=urgent)


class PathsReading(_RollUpReading):
    unit = "path"

    def __init__(self, scan: Scan, max_bytes: int) -> None:
        super().__init__(scan, Folders((run.key, run.size) for run in scan.runs))
        total = self._folders.sizes.total()
        self._group = Note("Some of the paths:", 1, total=total * scan.is_whole, noun="path")
        summary = f"Listing of {self._at_least}{count(total, 'path')}"
        self._pieces = [*self._opening(summary, max_bytes, by_folder=True), *self._paths(max_bytes)]

    def around(self, offset: int) -> Sequence[Piece]:
        run, (start, end, line) = self._scan.line_at(offset)
        if run is None:
            return [Quote(start, end)]
        if path := self._scan.form.entry(run.key, line):
            return [self._note((start, end, path))]
        # The title of a folder stands for its first paths.
        notes = map(self._note, islice(self._scan.entries(run, 0), _BATCH))
        return [Note("", start, end, under=note, weight=note.weight) for note in notes]

    def _note(self, entry: Line) -> Note:
        start, end, path = entry
        return self._path(_shown(path), path, start, end, self._group)

    def _paths(self, max_bytes: int) -> Iterator[Note]:
        """Yield shallow source files first, and some from each folder before many from one."""
        folders, runs, taken, size = self._folders, self._scan.runs, Counter[bytes](), 0

        def cost(key: bytes, worth: float) -> float:
            return (len(key) - len(folders.root) + 8) * math.sqrt(taken[key] + 4) / worth**2

        def paths(run: Run) -> Iterator[tuple[float, Line | None]]:
            """Yield the most that the run's next path can be worth, and the path once it has been read."""
            yield folders.folder_worth(run.key), None
            entries = self._scan.entries(run, 2 * max_bytes)
            while batch := [(folders.worth(each[2]), each) for each in islice(entries, _BATCH)]:
                yield from sorted(batch, key=lambda each: -each[0])

        # A run is read only when the best path that it could hold would be next.
        waiting: list[tuple[float, int, Line | None]]
        waiting = [(cost(run.key, 1), number, None) for number, run in enumerate(runs)]
        heapify(waiting)
        opened: dict[int, Iterator[tuple[float, Line | None]]] = {}
        reads = max_bytes // 4
        while waiting and size < max_bytes:
            _, number, entry = heappop(waiting)
            run = runs[number]
            if entry:
                size += len(entry[2])
                taken[run.key] += 1
                yield self._note(entry)
            elif number not in opened:
                opened[number] = paths(run)
            elif (reads := reads - 1) < 0:
                continue
            for worth, entry in islice(opened[number], 1):
                heappush(waiting, (cost(run.key, worth), number, entry))


class HitsReading(_RollUpReading):
    def __init__(self, scan: Scan, max_bytes: int) -> None:
        self._sizes: Counter[bytes] = Counter()
        self._first_runs: dict[bytes, Run] = {}
        for run in scan.runs:
            self._sizes[run.key] += run.size
            self._first_runs.setdefault(run.key, run)
        super().__init__(scan, Folders((folder_of(path), size) for path, size in self._sizes.items()))
        self._are_few = sum(len(path) + len(" (10)\n") for path in self._sizes) < _FILES_SHARE * max_bytes
        self.unit = "line" if self._are_few else "file"
        total = len(self._sizes) * scan.is_whole
        title = f"{'Files' if scan.is_whole else 'Some files'} (hits), and some of their lines:"
        self._group = Note(title, 1, total=total, noun="file")
        hits, files = count(self._sizes.total(), "search hit"), count(len(self._sizes), "file")
        summary = f"{self._at_least.capitalize()}{hits} in {self._at_least}{files}"
        opening = self._opening(summary, max_bytes, by_folder=not self._are_few)
        self._pieces = [*opening, *self._files_and_hits(max_bytes)]

    def around(self, offset: int) -> Sequence[Piece]:
        run, (start, end, line) = self._scan.line_at(offset)
        if run is None:
            return [Quote(start, end)]
        file, text = self._file(run), self._scan.form.entry(run.key, line)
        if not text:
            return [file]
        # Show the part of a long line that the match is in.
        skipped = max(offset - start - (len(line) - len(text)) - _HIT_BYTES * 2 // 3, 0)
        if skipped and (number := _NUMBER.match(text)):
            text = number[0] + encode(CUT) + text[char_start(text, skipped) :]
        if self._are_few:
            return [self._hit(file, (start, end, text))]
        return [self._hit(file, (run.start, run.end, text)), file]

    def _file(self, run: Run) -> Note:
        first = self._first_runs.get(run.key, run)
        text = f"{_shown(run.key)} ({self._at_least}{self._sizes[run.key] or 1})"
        end = first.start if self._are_few else first.end
        return self._path(text, run.key, first.start, end, self._group, urgent=self._are_few)

    def _hit(self, file: Note, entry: Line) -> Note:
        start, end, text = entry
        weight = file.weight * (1 if self._are_few else _HIT_WORTH)
        return Note(" " + label(text, _HIT_BYTES), start, end, under=file, weight=weight)

    def _files_and_hits(self, max_bytes: int) -> Iterator[Note]:
        """Yield the files, the likeliest first, and then a line of each in turn."""
        worths = {path: self._folders.worth(path) for path in self._sizes}
        paths = sorted(self._sizes, key=lambda path: (-worths[path], -self._sizes[path]))[: max_bytes // 12]
        runs = [self._first_runs[path] for path in paths]
        yield from map(self._file, runs)
        max_bytes -= sum(map(len, paths))
        turns = [(run, self._scan.entries(run, 4 * max_bytes)) for run in runs]
        for run, entries in turns:
            if max_bytes < 0:
                return
            for entry in islice(entries, 1):
                yield (hit := self._hit(self._file(run), entry))
                max_bytes -= len(hit.text)
                turns.append((run, entries))


def _shown(path: bytes) -> str:
    return decode(visible(path))
