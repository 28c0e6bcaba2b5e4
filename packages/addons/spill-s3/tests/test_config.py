"""These tests only construct stores. With no keys, an operation would ask the cloud's metadata address."""

import os
import pickle

import pytest
from obstore.store import LocalStore, MemoryStore, S3Store

from dsh.spill import SpillReader, SpillStreamWriter
from dsh.spill_s3 import S3SpillStore

URL = "s3://bucket/prefix"
KEYS = {"access_key_id": "dummy-key", "secret_access_key": "dummy-secret"}
VARIABLES = {f"AWS_{name.upper()}": value for name, value in KEYS.items()}
OPT_IN = "DSH_SPILL_S3_MACHINE_CREDENTIALS"


@pytest.fixture
def build(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "DSH_SPILL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")

    def build(variables, url=URL, **arguments):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return S3SpillStore.from_url(url, **arguments)

    return build


@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        ({}, {}),
        (dict.fromkeys(VARIABLES, ""), {}),
        ({}, dict.fromkeys([*KEYS, "credential_provider"])),
        (VARIABLES, dict.fromkeys(KEYS, "")),
        ({"AWS_PROFILE": "work"}, {}),
        ({"AWS_Access_Key": "dummy-key"}, {}),
        ({OPT_IN: "0"}, {}),
        ({OPT_IN: "1"}, {"machine_credentials": False}),
    ],
)
def test_no_keys_is_refused_with_both_cures(build, variables, arguments):
    with pytest.raises(ValueError, match=f"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.*{OPT_IN}=1"):
        build(variables, **arguments)


@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        (VARIABLES, {}),
        (VARIABLES, dict.fromkeys(KEYS)),
        ({}, KEYS),
        ({}, VARIABLES),
        ({}, {"config": KEYS}),
        ({}, {"credential_provider": lambda: KEYS | {"expires_at": None}}),
        ({}, {"machine_credentials": True}),
        ({OPT_IN: "1"}, {}),
    ],
)
def test_keys_in_any_form_or_the_opt_in_give_a_store(build, variables, arguments):
    store = build(variables, **arguments)
    assert isinstance(store, SpillReader)
    assert isinstance(store, SpillStreamWriter)


@pytest.mark.parametrize(("present", "missing"), [list(VARIABLES), list(reversed(VARIABLES))])
def test_half_of_a_key_pair_names_the_other_half(build, present, missing):
    with pytest.raises(ValueError, match=f"set {missing} too"):
        build({present: "dummy"}, machine_credentials=True)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "bucket/prefix",
        "s3://",
        "s3:///prefix",
        "s3://dummy-key:dummy-secret@bucket/prefix",
        "s3://bucket/prefix?key=dummy-secret",
        "s3://127.0.0.1:1/bucket",
        "http://127.0.0.1:1/bucket",
        "s3://bucket/prefix\r",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(build, url):
    with pytest.raises(ValueError, match="s3://BUCKET/PREFIX") as caught:
        build(VARIABLES, url)
    assert "dummy" not in str(caught.value)
    assert "127.0.0.1" not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "dummy-secret\r"}, {}, "AWS_SECRET_ACCESS_KEY holds a line ending"),
        ({"AWS_SESSION_TOKEN": "dummy-token\n"}, {}, "AWS_SESSION_TOKEN holds a line ending"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1:1"}, {}, "https://HOST"),
        ({"AWS_ENDPOINT_URL": "http://127.0.0.1:1\r"}, {}, "https://HOST"),
        ({"AWS_ENDPOINT_URL": ""}, {}, "or unset it"),
        ({"AWS_CA_BUNDLE": "/no/such/file"}, {}, "AWS_CA_BUNDLE"),
        ({}, {"endpoint": "http://dummy-key:dummy-secret@127.0.0.1:1"}, "https://HOST"),
        ({}, {"regoin": "eu-west-1"}, "'regoin' is not valid"),
        ({}, {"url": "s3://bucket/a/../b"}, r"\.\."),
        ({}, {"url": "s3://bucket/a//b"}, "empty path segment"),
        ({}, {"stall_timeout": 0}, "positive"),
        ({}, {"stall_timeout": float("nan")}, "positive"),
    ],
)
def test_a_bad_setting_gets_one_line_that_holds_no_secret(build, variables, arguments, message):
    with pytest.raises(ValueError, match=message) as caught:
        build(VARIABLES | variables, **arguments)
    assert not any(part in str(caught.value) for part in ("\n", "dummy", "127.0.0.1"))


def test_only_an_s3_or_memory_store_is_taken(tmp_path):
    S3SpillStore(MemoryStore())
    for other in (URL, LocalStore(tmp_path)):
        with pytest.raises(TypeError, match="from_url"):
            S3SpillStore(other)


def test_a_store_can_be_pickled_for_another_process():
    store = S3SpillStore(S3Store("bucket", endpoint="http://127.0.0.1:1", **KEYS))
    assert isinstance(pickle.loads(pickle.dumps(store)), S3SpillStore)
