"""A process that forks after it has used the store, as a preforking server does."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import asyncio, os, sys, tempfile, warnings
import obstore
from dsh.spill import *
from dsh.spill_s3 import S3SpillStore
warnings.simplefilter("ignore")
url = sys.argv[1]
store = S3SpillStore.from_url(url)

def save(store, text):
    source = SpillSource(tool_name="bash", call_id="c", label="result")
    request = SaveTextSpill(owner=SpillOwner(session_id="s"), source=source, suggested_name="n", content=text)
    return asyncio.run(store.save_text(request)).locator

def read(locator, start=0):
    return asyncio.run(store.read_range(locator, start, 5))

def in_child(action):
    if os.fork() == 0:
        try:
            print(action())
        except SpillError as error:
            print(error)
        sys.exit()
    assert os.wait()[1] == 0

first = save(store, "first")
"""


@pytest.fixture
def run(server, url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)

    def run(code):
        command = [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(code), url]
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run


def test_children_and_grandchildren_save_and_read(run):
    assert run("""
        keys = {"access_key_id": "dummy-key", "secret_access_key": "dummy-secret", "expires_at": None}
        def work():
            newer = S3SpillStore.from_url(url, credential_provider=lambda: keys)
            return read(first), read(first, 5), read(save(store, "large" * 2**21)), read(save(newer, "newer"))
        in_child(lambda: (work(), in_child(work), sys.modules["obstore"] is obstore)[2])
        print(work())
    """) == ["(b'first', b'', b'large', b'newer')", "True", "(b'first', b'', b'large', b'newer')"]


def test_a_child_still_names_the_cause_of_a_failure(run):
    (message,) = run(
        "in_child(lambda: save(S3SpillStore.from_url(url, secret_access_key='dummy-wrong'), 'x'))"
    )
    assert "access was denied" in message


@pytest.mark.parametrize(
    "change", ["tempfile.tempdir = os.devnull", "os.environ['AWS_ACCESS_KEY_ID'] = 'dummy-admin'"]
)
def test_a_child_that_cannot_rebuild_the_same_store_says_so(run, change):
    (message,) = run(f"{change}; in_child(lambda: save(store, 'text'))")
    assert "fork before the first request, or start workers with spawn" in message
