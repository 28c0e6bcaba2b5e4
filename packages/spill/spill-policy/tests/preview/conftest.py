import logging
import re
from pathlib import Path

import pytest

from dsh.spill_policy.preview._content import TextContent
from dsh.spill_policy.preview._engine import prepare

GAP = re.compile(r"\[\.\.\. lines? (\d+)(?:-(\d+))? \.\.\.\](?: \((\d+) more like the line above\))?")
COUNT = re.compile(r"\[(?:At least )?\d+ lines like line \d+: .*\]")


@pytest.fixture(autouse=True)
def _no_fallback(caplog):
    """A preview that raises or overflows is replaced by head-tail, with only a warning to show for it."""
    yield
    warnings = [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING]
    assert not warnings, caplog.handler.format(warnings[0])


@pytest.fixture(scope="session")
def draw():
    """Return a function that gives the `Preview` of a text."""

    def draw(text, budget=2000, style="auto"):
        return prepare(TextContent(text), style, budget)(budget)

    return draw


@pytest.fixture(scope="session")
def preview(draw):
    return lambda text, budget=2000, style="auto": draw(text, budget, style).text


@pytest.fixture(scope="session")
def recorded():
    """Return a function that gives the output of a real run of a tool."""
    return lambda tool: (Path(__file__).parent / "fixtures" / f"{tool}.log").read_bytes().decode()


@pytest.fixture(scope="session")
def numbered():
    """Return a function that numbers a preview's lines as a reader would, by counting from each gap."""

    def numbered(preview):
        lines, number = {}, 1
        for line in preview.removesuffix("\n").split("\n"):
            if gap := GAP.fullmatch(line):
                first, last = int(gap[1]), int(gap[2] or gap[1])
                assert first == number <= last
                assert gap[3] is None or int(gap[3]) == last - first + 1
                number = last + 1
            elif not COUNT.fullmatch(line):
                lines[number], number = line, number + 1
        return lines

    return numbered
