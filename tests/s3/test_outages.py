"""A server that is down, hung, slow or unwilling."""

import asyncio
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager

import pytest
from obstore.store import S3Store

from dsh.spill import SpillStorageError
from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_s3 import S3SpillStore

CALL = ToolCall(session_id="s1", tool_name="bash", call_id="c1")
LINE = "0123456789 abcdefghijklmnopqrstuvwxyz\n"
SMALL, LARGE = LINE * 3_000, LINE * 600_000
# Short enough to wait out, and long enough that a busy machine never meets it by accident.
DEADLINE = 1.0


@contextmanager
def fails_discreetly(message):
    with pytest.raises(SpillStorageError, match=message) as caught:
        yield
    shown = "".join(traceback.format_exception(caught.value))
    assert "127.0.0.1" not in shown
    assert "dummy" not in shown


async def each_operation_fails(store, save, locator, message):
    async def check(operation):
        with fails_discreetly(message):
            await operation

    operations = [save(store, SMALL), store.describe(locator), store.read_range(locator, 0, 9)]
    await asyncio.gather(*map(check, operations))


async def test_a_server_that_is_down_fails_before_the_deadline(store, save, url, dead_endpoint):
    ref = await save(store, "text")
    down = S3SpillStore.from_url(url, endpoint=dead_endpoint)
    await each_operation_fails(down, save, ref.locator, "the connection failed")


async def test_the_deadline_cuts_a_caller_built_stores_retries_short(store, save, url, dead_endpoint):
    ref = await save(store, "text")
    built = S3Store.from_url(url, endpoint=dead_endpoint, client_options={"allow_http": True})
    await each_operation_fails(S3SpillStore(built, stall_timeout=0.3), save, ref.locator, "no progress")


async def test_a_wrong_secret_is_named_as_the_cause(server, store, save, url):
    ref = await save(store, "text")
    denied = S3SpillStore.from_url(url, endpoint=server.endpoint, secret_access_key="dummy-wrong")
    await each_operation_fails(denied, save, ref.locator, r"access was denied \(SignatureDoesNotMatch\)")


async def test_a_missing_bucket_is_not_taken_for_an_expired_artifact(server, store, save, url):
    locator = (await save(store, "text")).locator.replace("spills", "absent")
    absent = S3SpillStore.from_url(url.replace("spills", "absent"), endpoint=server.endpoint)
    with fails_discreetly("the bucket does not exist"):
        await absent.describe(locator)


async def test_plain_http_can_be_forbidden(server, save, url, monkeypatch):
    monkeypatch.setenv("AWS_ALLOW_HTTP", "false")
    with fails_discreetly("needs allow_http"):
        await save(S3SpillStore.from_url(url, endpoint=server.endpoint), "text")


async def test_a_frozen_server_leaves_the_text_inline_after_the_default_deadline(server, store, save, caplog):
    ref = await save(store, "text")
    policy = SpillPolicy(store)
    server.process.send_signal(signal.SIGSTOP)
    try:
        results = await asyncio.gather(
            policy.bound_text(CALL, LARGE),
            asyncio.to_thread(policy.bound_text_sync, CALL, SMALL),
            each_operation_fails(store, save, ref.locator, "no progress for 10 s"),
        )
    finally:
        server.process.send_signal(signal.SIGCONT)
    assert results[0] is LARGE
    assert results[1] is SMALL
    assert caplog.text.count("no progress for 10 s") == 2


async def test_a_wire_that_hangs_during_an_upload_meets_the_deadline(relay, save, url):
    relay.gate = lambda piece: relay.up < 7_000_000
    with fails_discreetly("no progress for 1 s"):
        await save(S3SpillStore.from_url(url, endpoint=relay.endpoint, stall_timeout=DEADLINE), LARGE)


async def test_a_wire_that_hangs_during_a_download_meets_the_deadline(relay, store, save, url):
    ref = await save(store, LARGE)
    relay.gate = lambda piece: relay.down < 1_000_000
    hanging = S3SpillStore.from_url(url, endpoint=relay.endpoint, stall_timeout=DEADLINE)
    with fails_discreetly("no progress for 1 s"):
        await hanging.read_range(ref.locator, 0, ref.bytes)


async def test_a_lost_upload_ends_even_though_the_server_answers(relay, save, url):
    relay.gate = lambda piece: LINE.encode() not in piece
    with fails_discreetly("no progress for 2 s"):
        await save(S3SpillStore.from_url(url, endpoint=relay.endpoint, stall_timeout=DEADLINE), SMALL * 2)


@pytest.mark.parametrize(
    ("request_sign", "text"),
    [(b".json HTTP", SMALL), (b".txt HTTP", SMALL), (b".txt?uploadId=", LARGE)],
    ids=["record", "content", "end of multipart"],
)
async def test_a_write_that_is_retried_after_it_succeeded_is_a_good_save(
    server, relay, save, url, request_sign, text
):
    events = []

    def note_request(piece):
        if piece.startswith((b"PUT ", b"POST ")) and request_sign in piece.partition(b"\r\n")[0]:
            events.append("sent")
        return True

    def lose_the_first_answer(piece):
        if events == ["sent"] and piece.startswith(b"HTTP/1.1 200"):
            events.append("lost")
            return piece.replace(b"200 OK", b"503 Service Unavailable", 1)
        if events == ["sent", "lost", "sent"] and text is LARGE and piece.startswith(b"HTTP/1.1 200"):
            # This server accepts the end of an upload twice. Others say that they know no such upload.
            relay.rewrite = lambda piece: piece
            return piece.replace(b"200 OK", b"404 Not Found", 1)
        return piece

    relay.gate, relay.rewrite = note_request, lose_the_first_answer
    store = S3SpillStore.from_url(url, endpoint=relay.endpoint, stall_timeout=120)
    ref = await save(store, text)
    assert events == ["sent", "lost", "sent"]
    assert server.fetch(ref.locator).decode() == text
    assert (await store.describe(ref.locator)).bytes == len(text)


async def test_slow_transfers_outlast_the_deadline(server, relay, store, save, url):
    async def slow_source():
        yield LARGE.encode()
        await asyncio.sleep(2 * DEADLINE)
        yield b"end"

    # Each request for a part, or for all of `single`, takes twice the deadline or more.
    relay.rate = 2_000_000
    slow = S3SpillStore.from_url(url, endpoint=relay.endpoint, stall_timeout=DEADLINE)
    single, multipart = LARGE[:4_000_000], LARGE[:6_000_000]
    saved = await save(store, single)
    data, *refs = await asyncio.gather(
        slow.read_range(saved.locator, 0, saved.bytes),
        save(slow, single),
        save(slow, multipart),
        save(S3SpillStore.from_url(url, endpoint=server.endpoint, stall_timeout=DEADLINE), slow_source()),
    )
    assert data.decode() == single
    assert [server.fetch(ref.locator).decode() for ref in refs] == [single, multipart, LARGE + "end"]


def test_a_process_exits_cleanly_just_after_it_abandons_a_save(server, url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    script = f"""
import sys
from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_s3 import S3SpillStore
policy = SpillPolicy(S3SpillStore.from_url({url!r}), save_timeout=float(sys.argv[1]))
policy.bound_text_sync({CALL!r}, "line " * 40_000)
"""
    # The fault is a race, so the save is cut at many points.
    for milliseconds in range(1, 9):
        ended = subprocess.run([sys.executable, "-c", script, f"{milliseconds}e-3"], capture_output=True)
        assert ended.returncode == 0
        assert b"panicked" not in ended.stderr


async def test_no_result_is_lost_when_the_server_is_killed_midway(spare_server, relay_to, url):
    def kill_during_the_upload(piece):
        if relay.up > 7_000_000:
            spare_server.process.kill()
        return True

    relay = relay_to(spare_server)
    store = S3SpillStore.from_url(url, endpoint=relay.endpoint)
    policy = SpillPolicy(store)
    locator = (await policy.bound_text(CALL, SMALL)).split("Full text: ")[1].split("\n")[0]

    relay.gate = kill_during_the_upload
    assert await policy.bound_text(CALL, LARGE) is LARGE
    assert policy.bound_text_sync(CALL, SMALL) is SMALL

    relay.gate = lambda piece: True
    spare_server.kill()
    spare_server.start()
    spare_server.wait_until(lambda: spare_server.fetch("s3://spills/ready"))
    assert await store.read_range(locator, 0, 2**30) == SMALL.encode()
    contents = [key for key in spare_server.keys(url) if not key.endswith(".json")]
    assert contents == [locator.removeprefix("s3://spills/")]
