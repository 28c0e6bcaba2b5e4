"""Rolls a listing up by folder."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import accumulate
from os.path import commonprefix

from dsh.spill_policy.preview._kinds.listing.worth import BULK, FOLDER, folder_worth, name_worth

_FOLDER = re.compile(rb"(?s:.*[/\\](?=.))?")
_STEP = re.compile(rb"[^/\\]*[/\\]")
_MOST_TOP = 20


def folder_of(path: bytes) -> bytes:
    """Return the folder that holds a path, with its final slash."""
    return found[0] if (found := _FOLDER.match(path)) else b""


class Folders:
    def __init__(self, sizes: Iterable[tuple[bytes, int]]) -> None:
        self.sizes: Counter[bytes] = Counter()
        """How many paths or hits each folder holds itself."""
        self._worths: dict[bytes, float] = {}
        for folder, size in sizes:
            self.sizes[folder] += size
        self._names = names = sorted(self.sizes)
        # `find` lists its starting folder too, and that line stands in the folder above.
        has_start = len(names) > 1 and self.sizes[names[0]] == 1 and names[-1].startswith(names[0])
        shared = commonprefix([names[has_start], names[-1]]) or b""  # noqa: RUF071
        self.root = folder_of(shared + b"-")
        """The folder that holds everything."""

    def worth(self, path: bytes) -> float:
        folder = folder_of(path)
        is_folder = path.rstrip(b"/") + b"/" in self.sizes
        return self.folder_worth(folder) * (FOLDER if is_folder else name_worth(path[len(folder) :]))

    def folder_worth(self, folder: bytes) -> float:
        if folder not in self._worths:
            self._worths[folder] = folder_worth(folder.removeprefix(self.root))
        return self._worths[folder]

    def largest(self) -> Iterator[tuple[bytes, int]]:
        """Yield the top folders and then the largest, with their totals. Bulky ones stay folded."""
        names = self._names
        before = [0, *accumulate(map(self.sizes.__getitem__, names))]
        waiting: list[tuple[bool, float, bytes, int]] = []

        def inside(parent: bytes) -> list[tuple[int, bytes]]:
            """The names are sorted, so those under one folder stand together."""
            found, at = [], bisect_right(names, parent)
            while at < len(names) and names[at].startswith(parent):
                folder = step[0] if (step := _STEP.match(names[at][len(parent) :])) else b""
                end = bisect_left(names, parent + folder + b"\xff\xff", at + 1)
                found.append((before[end] - before[at], parent + folder))
                at = end
            return sorted(found, key=lambda each: -each[0])

        def unfold(children: list[tuple[int, bytes]], tops: int) -> None:
            for rank, (size, folder) in enumerate(children):
                worth = size * self.folder_worth(folder)
                heappush(waiting, (rank >= tops, -worth, folder, size))

        unfold(inside(self.root), _MOST_TOP)
        while waiting:
            is_inner, _, folder, size = heappop(waiting)
            children = inside(folder) if self.folder_worth(folder) > BULK else []
            # A folder that holds little but one other is passed over.
            is_passed = len(children) == 1 and self.sizes[folder] <= 1
            if not is_passed:
                yield folder, size
            unfold(children, is_passed and not is_inner)
