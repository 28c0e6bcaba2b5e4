import json
import re
import subprocess
from datetime import UTC, datetime
from typing import NamedTuple

import pytest

from dsh.spill import SpillInfo, SpillNotFoundError, SpillOwner, SpillSource


class Shelf:
    """A `SpillReader` over memory, which records what it was asked for."""

    def __init__(self):
        self.artifacts = {}
        self.requests = []

    def put(self, content, session="owner", locator=None):
        locator = locator or f"shelf:{len(self.artifacts)}"
        self.artifacts[locator] = (content.encode() if isinstance(content, str) else content, session)
        return locator

    def _get(self, locator):
        if locator not in self.artifacts:
            raise SpillNotFoundError.gone()
        return self.artifacts[locator]

    async def describe(self, locator, /):
        data, session = self._get(locator)
        source = SpillSource(tool_name="bash", call_id="c1", label="result")
        owner = SpillOwner(session_id=session)
        return SpillInfo(bytes=len(data), owner=owner, source=source, created=datetime.now(UTC))

    async def read_range(self, locator, /, start, length):
        assert start >= 0
        assert length > 0
        self.requests.append(length)
        return self._get(locator)[0][start : start + length]


class Row(NamedTuple):
    line: int
    start: int | None
    last: int | None
    match: int | None
    mark: str
    text: str


class Page:
    """An answer, taken apart as a careful reader would."""

    _ROW = re.compile(r"(-?\d+)(?: \[bytes (\d+)-(\d+)(?:, match at (\d+))?\])?([:-])(.*)", re.DOTALL)

    def __init__(self, text):
        self.text = text
        *self.body, self.footer = text.split("\n")
        call = re.search(r"Next: (\w+)\((.*)\) \]$", self.footer)
        self.next = call and (call[1], json.loads(call[2]))

    @property
    def rows(self):
        fields = [self._ROW.fullmatch(row).groups() for row in self.body if row != "--"]
        return [Row(*(n and int(n) for n in row[:4]), *row[4:]) for row in fields]


@pytest.fixture
def shelf():
    return Shelf()


@pytest.fixture
def follow():
    """Return a function that makes a call and each next one, and checks that all answers fit."""

    async def pages(tools, name, arguments, max_bytes=16_384):
        found, calls = [], [(name, arguments)]
        while calls[-1]:
            assert calls[-1] not in calls[:-1]
            found.append(Page(await tools.call(*calls[-1])))
            assert len(found[-1].text.encode()) < max_bytes
            calls.append(found[-1].next)
        return found

    return pages


@pytest.fixture
def block_sizes(monkeypatch):
    """Return a function that shrinks the blocks, so that short texts cross many of their edges."""

    def shrink(stride, block):
        for module in ("artifact", "grep.steps"):
            monkeypatch.setattr(f"dsh.spill_agents._readback.{module}.STRIDE", stride)
        monkeypatch.setattr("dsh.spill_agents._readback.artifact.BLOCK", stride * block)

    return shrink


@pytest.fixture
def small_blocks(block_sizes, monkeypatch):
    """Return a function that shrinks everything a search is cut into, by sizes drawn at random."""

    def shrink(rng, steps):
        block_sizes(rng.choice([5, 64, 500]), 20)
        for name, size in {
            "steps._STEP": rng.choice(steps),
            "steps._MARGIN": 2400,
            "hits.NEAR": 1200,
            "visible._PIECE": rng.choice([1, 10, 300]),
            "literals._PART": rng.choice([1, 100]),
        }.items():
            monkeypatch.setattr(f"dsh.spill_agents._readback.grep.{name}", size)

    return shrink


@pytest.fixture
def processes(monkeypatch):
    """Record each process that is started, and how many others were running then."""
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **kwargs):
            self.rivals = sum(process.returncode is None for process in started)
            super().__init__(*args, **kwargs)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return started
