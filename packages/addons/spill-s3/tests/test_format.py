"""The files in format-1 are a bucket's objects as version 0.1 wrote them. Never change them."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from obstore.store import MemoryStore

from dsh.spill import SaveTextSpill, SpillInfo, SpillNotFoundError, SpillOwner, SpillSource
from dsh.spill_s3 import S3SpillStore

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"
KEY = "session-e8bc163c82eee187/6a2baf0a36e13839-bash.txt"
RECORD = "session-e8bc163c82eee187/.6a2baf0a36e13839.json"
LOCATOR = f"memory:///{KEY}"
TEXT = "first line\ncafé 日本語\n"
OWNER = SpillOwner(session_id="s1")
SOURCE = SpillSource(tool_name="bash", call_id="c1 é\udce9", label="result")


@pytest.fixture
def bucket():
    bucket = MemoryStore()
    for key in (KEY, RECORD):
        bucket.put(key, FIXTURE / key)
    return bucket


async def test_format_1_opens(bucket):
    store = S3SpillStore(bucket)
    created = datetime.fromisoformat("2026-12-25T18:56:53.244006+00:00")
    assert await store.describe(LOCATOR) == SpillInfo(bytes=27, owner=OWNER, source=SOURCE, created=created)
    assert await store.read_range(LOCATOR, 0, 99) == TEXT.encode()


async def test_a_save_writes_format_1():
    bucket = MemoryStore()
    request = SaveTextSpill(owner=OWNER, source=SOURCE, suggested_name="bash.txt", content=TEXT)
    token = (await S3SpillStore(bucket).save_text(request)).locator.split("/")[-1][:16]
    old = KEY.split("/")[1][:16]
    stored = {
        entry["path"].replace(token, old): bytes(bucket.get(entry["path"]).bytes())
        for entry in bucket.list().collect()
    }
    assert stored.keys() == {KEY, RECORD}
    assert stored[KEY] == (FIXTURE / KEY).read_bytes()
    undated = {"created": None}
    assert json.loads(stored[RECORD]) | undated == json.loads((FIXTURE / RECORD).read_bytes()) | undated


@pytest.mark.parametrize(
    "record",
    [b"", b"\xff", b"[]", b'{"format": 1}', (FIXTURE / RECORD).read_bytes().replace(b": 1,", b": 2,")],
    ids=["empty", "binary", "list", "incomplete", "newer"],
)
async def test_a_record_that_is_damaged_or_newer_counts_as_gone(bucket, record):
    bucket.put(RECORD, record)
    with pytest.raises(SpillNotFoundError, match="expired or miscopied"):
        await S3SpillStore(bucket).describe(LOCATOR)


@pytest.mark.parametrize("key", [KEY, RECORD], ids=["content", "record"])
async def test_an_artifact_is_gone_once_either_object_expires(bucket, key):
    bucket.delete(key)
    with pytest.raises(SpillNotFoundError, match="expired or miscopied"):
        await S3SpillStore(bucket).describe(LOCATOR)
