"""What the provider puts in the bucket, and what it agrees to read."""

import asyncio
import random
import re
import secrets
import ssl
import subprocess
import tracemalloc
import urllib.error
import urllib.request
from contextlib import nullcontext

import pytest
from obstore.store import S3Store

from dsh.spill import SpillNotFoundError, SpillStorageError
from dsh.spill_s3 import S3SpillStore

PART = 5 * 2**20


async def chunks(*items):
    for item in items:
        if isinstance(item, BaseException):
            raise item
        yield item


def unfinished_uploads(server, url):
    listing = server.admin.list_multipart_uploads(Bucket="spills")
    return [each for each in listing.get("Uploads", []) if url.removeprefix("s3://spills/") in each["Key"]]


@pytest.mark.parametrize("prefix", ["", "/", "/a/b/", "/with space/é%41*"])
async def test_any_s3_client_finds_the_content_at_the_locator(server, save, prefix):
    ref = await save(S3SpillStore.from_url(f"s3://spills{prefix}", endpoint=server.endpoint), "héllo\n")
    assert ref.locator.startswith(f"s3://spills{prefix.rstrip('/')}/session-")
    assert server.fetch(ref.locator) == "héllo\n".encode()


async def test_an_object_is_private(server, store, save):
    ref = await save(store, "secret")
    with pytest.raises(urllib.error.HTTPError, match="403") as caught:
        urllib.request.urlopen(ref.locator.replace("s3:/", server.endpoint))
    caught.value.close()


@pytest.mark.parametrize(("size", "parts"), [(PART - 1, ""), (PART, "1"), (PART + 1, "2"), (3 * PART, "3")])
async def test_a_stream_goes_up_in_parts_from_5_mib(server, store, save, size, parts):
    data = random.Random(size).randbytes(size)
    ref = await save(store, chunks(data[:7], data[7:]))
    assert (ref.bytes, server.fetch(ref.locator)) == (size, data)
    head = server.admin.head_object(Bucket="spills", Key=ref.locator.removeprefix("s3://spills/"))
    assert head["ETag"].strip('"').partition("-")[2] == parts
    assert head["ContentType"] == "text/plain; charset=utf-8"


@pytest.mark.parametrize("size", [1, 2 * PART], ids=["one-request", "multipart"])
async def test_a_name_that_is_taken_is_never_overwritten(store, save, monkeypatch, size):
    monkeypatch.setattr(secrets, "token_hex", lambda count: "00" * count)
    ref = await save(store, "first")
    with pytest.raises(SpillStorageError, match="name is taken"):
        await save(store, "x" * size)
    assert (await store.describe(ref.locator)).bytes == 5
    assert await store.read_range(ref.locator, 0, 99) == b"first"


@pytest.mark.parametrize("size", [1, 3 * PART], ids=["one-request", "multipart"])
async def test_a_source_that_breaks_leaves_nothing(server, store, save, url, size):
    error = FileNotFoundError("the source broke")
    with pytest.raises(FileNotFoundError) as caught:
        await save(store, chunks(bytes(size), error))
    assert caught.value is error
    assert server.keys(url) == unfinished_uploads(server, url) == []


async def test_a_cancelled_stream_leaves_nothing(server, store, save, url):
    begun = asyncio.Event()

    async def endless():
        yield bytes(3 * PART)
        begun.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(save(store, endless()))
    await begun.wait()
    assert len(unfinished_uploads(server, url)) == 1
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert server.keys(url) == unfinished_uploads(server, url) == []


async def test_a_large_text_is_never_copied_whole(store, save):
    text = "é" * 40_000_000
    tracemalloc.start()
    try:
        ref = await save(store, text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert ref.bytes == 80_000_000
    assert peak < 6 * PART


async def test_reads_are_confined_to_the_prefix(server, relay, save, url):
    parent = url.rpartition("/")[0]
    others = [parent, f"{url}2", f"{url}/inner"]
    refs = [await save(S3SpillStore.from_url(other, endpoint=server.endpoint), "theirs") for other in others]
    ours = await save(S3SpillStore.from_url(url, endpoint=server.endpoint), "ours")
    session, name = ours.locator.split("/")[-2:]
    foreign = [
        *(ref.locator for ref in refs),
        refs[0].locator.replace(parent, f"{url}/.."),
        refs[0].locator.replace(parent, f"{url}/%2E%2E"),
        ours.locator.replace("spills", "other"),
        f"{session}/{name}",
    ]
    malformed = [f"{url}/{session}/.{name[:16]}.json", f"{url}/notes.txt", f"{ours.locator}?acl"]

    store = S3SpillStore.from_url(url, endpoint=relay.endpoint)
    for locators, message in [(foreign, "not from this store"), (malformed, "expired or miscopied")]:
        for locator in locators:
            with pytest.raises(SpillNotFoundError, match=message):
                await store.describe(locator)
            with pytest.raises(SpillNotFoundError, match=message):
                await store.read_range(locator, 0, 9)
    assert relay.up == 0


async def test_a_caller_built_store_opens_the_same_locators(server, store, save, url):
    built = S3Store.from_url(url, endpoint=server.endpoint, client_options={"allow_http": True})
    assert await S3SpillStore(built).read_range((await save(store, "text")).locator, 0, 9) == b"text"


@pytest.mark.parametrize(("variable", "argument"), [("spills", None), ("other", "spills")])
async def test_a_locator_names_the_bucket_that_is_used(server, save, monkeypatch, variable, argument):
    monkeypatch.setenv("AWS_BUCKET", variable)
    built = S3Store(argument, endpoint=server.endpoint, client_options={"allow_http": True})
    assert server.fetch((await save(S3SpillStore(built), "text")).locator) == b"text"


async def test_a_client_option_given_as_a_keyword_does_not_hide_the_bucket(server, save, url, capfd):
    ours = S3SpillStore.from_url(url, endpoint=server.endpoint, allow_http=True, connect_timeout="5s")
    assert "panicked" not in capfd.readouterr().err
    theirs = S3SpillStore(S3Store("spills", endpoint=server.endpoint, allow_http=True))
    for store in (ours, theirs):
        assert server.fetch((await save(store, "text")).locator) == b"text"


async def test_the_bucket_does_not_depend_on_how_obstore_prints_a_store(server, save, url, monkeypatch):
    monkeypatch.setattr(S3Store, "__repr__", lambda store: "S3Store")
    ref = await save(S3SpillStore.from_url(url, endpoint=server.endpoint), "text")
    assert ref.locator.startswith(url)


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ({"access_key_id": "dummy-admin"}, []),
        ({"access_key_id": "dummy-admin", "session_token": "dummy-given"}, [b"dummy-given"]),
        ({"access_key_id": "dummy-key"}, [b"dummy-variable"]),
        ({}, [b"dummy-variable"]),
    ],
    ids=["other keys", "other keys with a token", "the same keys", "no keys given"],
)
async def test_a_session_token_is_sent_only_with_its_own_keys(relay, save, url, monkeypatch, arguments, sent):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-variable")
    wire = bytearray()
    relay.gate = lambda piece: wire.extend(piece) or True
    secret = {"secret_access_key": "dummy-secret"} if arguments else {}
    store = S3SpillStore.from_url(url, endpoint=relay.endpoint, **arguments, **secret)
    # The server knows no token, so it refuses a request that has one.
    with pytest.raises(SpillStorageError) if sent else nullcontext():
        await save(store, "text")
    assert list(set(re.findall(rb"(?i)x-amz-security-token: ?(.*)\r", bytes(wire)))) == sent


async def test_a_read_of_no_bytes_tells_whether_the_artifact_is_there(server, store, save):
    locator = (await save(store, "text")).locator
    assert await store.read_range(locator, 0, 0) == b""
    server.admin.delete_object(Bucket="spills", Key=locator.removeprefix("s3://spills/"))
    with pytest.raises(SpillNotFoundError):
        await store.read_range(locator, 0, 0)


async def test_an_endpoint_argument_outranks_every_variable(server, save, url, monkeypatch, dead_endpoint):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", dead_endpoint)
    ref = await save(S3SpillStore.from_url(url, endpoint=server.endpoint, allow_http=True), "text")
    assert server.fetch(ref.locator) == b"text"


async def test_tls_is_verified_against_the_ca_bundle(
    server, relay_to, save, url, require_program, tmp_path, monkeypatch
):
    options = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -days 1 "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    )
    subprocess.run([require_program("openssl"), *options.split()], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setenv("AWS_ENDPOINT_URL", relay_to(server, context).endpoint)
    with pytest.raises(SpillStorageError, match="certificate"):
        await save(S3SpillStore.from_url(url), "text")
    monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "cert.pem"))
    assert server.fetch((await save(S3SpillStore.from_url(url), "text")).locator) == b"text"
