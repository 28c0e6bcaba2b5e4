"""The examples in docs/s3.md, on the real server."""

import asyncio
import json
import re
import subprocess

import pytest


@pytest.fixture
def blocks(server, doc_blocks, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    return lambda info: [code.replace("my-bucket", "spills") for code in doc_blocks("docs/s3.md", info)]


async def test_the_python_examples_spill_and_share_locators(blocks, server, capsys):
    from_url, caller_built = blocks("python")
    names = {}
    await asyncio.to_thread(exec, from_url, names)
    locator = re.search("s3://.*", capsys.readouterr().out)[0]
    assert server.fetch(locator) == b"a line of output\n" * 100_000
    # The page is written for AWS, and our server has no TLS.
    exec(caller_built.replace('{"timeout"', '{"allow_http": True, "timeout"'), names)
    assert await names["store"].read_range(locator, 0, 6) == b"a line"


def test_the_shell_example_spills(blocks, server):
    (script,) = blocks("sh")
    shown = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout
    assert server.fetch(re.search("Full text: (.*)", shown)[1]).endswith(b"\n99999\n100000\n")


def test_the_server_takes_the_lifecycle_rule(blocks, server):
    _, lifecycle = map(json.loads, blocks("json"))
    server.admin.put_bucket_lifecycle_configuration(Bucket="spills", LifecycleConfiguration=lifecycle)
    try:
        assert server.admin.get_bucket_lifecycle_configuration(Bucket="spills")["Rules"] == lifecycle["Rules"]
    finally:
        server.admin.delete_bucket_lifecycle(Bucket="spills")
