import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import ToolCall

NOTICE = re.compile(
    r"(?:(?P<preview>.*)\n\n)?\[dsh-spill: preview of (?P<size>\d+) bytes in (?P<lines>\d+) lines?; "
    r"(?:(?P<omitted>\d+) bytes|parts) not shown\.\nFull text: (?P<locator>[^\n]+)\n(?P<hint>[^\n]*)\]",
    re.DOTALL,
)


@pytest.fixture
def store(tmp_path):
    return LocalSpillStore(tmp_path / "root")


@pytest.fixture(scope="session")
def call():
    return ToolCall(session_id="s", tool_name="bash", call_id="c")


@pytest.fixture(scope="session")
def parse():
    """Return a function that takes a replacement apart, and reads the artifact that it names."""

    def parse(replacement):
        match = NOTICE.fullmatch(replacement)
        assert match, replacement[-500:]
        return SimpleNamespace(
            preview=match["preview"] or "",
            size=int(match["size"]),
            lines=int(match["lines"]),
            omitted=match["omitted"] and int(match["omitted"]),
            locator=match["locator"],
            hint=match["hint"],
            stored=Path(match["locator"]).read_bytes(),
        )

    return parse
