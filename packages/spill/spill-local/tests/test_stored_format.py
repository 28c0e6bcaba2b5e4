"""What a released version stored must open in every later one. Add fixtures; never change one."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dsh.spill import SpillInfo, SpillOwner, SpillSource

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"
KEY = "session-ba7816bf8f01cfea/5d1e0c7a9b3f4e28-bash.txt"


@pytest.fixture
def locator(root):
    shutil.copytree(FIXTURE, root)
    for folder in (root, *root.iterdir()):
        folder.chmod(0o700)  # Git keeps no directory modes.
    return (root / KEY).as_posix()


async def test_format_1_opens_whole(store, locator):
    assert await store.read_range(locator, 0, 99) == "first\r\n日本語\n".encode() + b"\xff last"
    assert await store.describe(locator) == SpillInfo(
        bytes=23,
        owner=SpillOwner(session_id="abc"),
        source=SpillSource(tool_name="bash", call_id="call-é", label="result"),
        created=datetime(2026, 12, 25, 12, tzinfo=UTC),
    )


async def test_format_1_is_listed_and_deleted(store, locator, files):
    assert [artifact.locator for artifact in await store.artifacts("abc")] == [locator]
    await store.delete_session("abc")
    assert files() == []


async def test_a_new_record_has_the_fields_of_format_1(store, save, root):
    await save(store)
    new, old = (json.loads(next(folder.rglob(".*.json")).read_text()) for folder in (root, FIXTURE))
    assert (new["format"], list(new)) == (1, list(old))
