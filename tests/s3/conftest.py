"""A real S3 server on loopback, and a relay that meters, slows or breaks the wire to it."""

import asyncio
import json
import random
import secrets
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from dsh.spill import SaveStreamSpill, SaveTextSpill, SpillOwner, SpillSource
from dsh.spill_s3 import S3SpillStore

KEYS = {"access_key_id": "dummy-key", "secret_access_key": "dummy-secret"}
IDENTITIES = [
    {
        "name": name,
        "credentials": [{"accessKey": key, "secretKey": KEYS["secret_access_key"]}],
        "actions": actions,
    }
    for name, key, actions in [
        ("admin", "dummy-admin", ["Admin"]),
        ("agent", KEYS["access_key_id"], ["Read", "Write", "List"]),
    ]
]
# SeaweedFS also listens this far above each port that it is given.
GRPC = 10_000


def free_ports(count):
    """Return ports that are free along with their gRPC twins, from below the range that clients draw on."""
    ports = []
    with ExitStack() as held:
        while len(ports) < count:
            port = random.SystemRandom().randrange(12_000, 22_000)
            with suppress(OSError):
                for each in (port, port + GRPC):
                    held.enter_context(socket.socket()).bind(("127.0.0.1", each))
                ports.append(port)
    return ports


class Server:
    """SeaweedFS, with a bucket named `spills`. `admin` is a client that shares no code with ours."""

    def __init__(self, weed, folder):
        self._weed, self._folder = weed, folder
        self._ports = free_ports(4)
        self.port = self._ports[-1]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
        self.admin = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id="dummy-admin",
            aws_secret_access_key=KEYS["secret_access_key"],
            config=Config(retries={"total_max_attempts": 1}, proxies={}, defaults_mode="legacy"),
        )

    def start(self):
        master, volume, filer, s3 = self._ports
        options = (
            "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none "
            f"-master.port={master} -volume.port={volume} -filer.port={filer} -master.volumeSizeLimitMB=64 "
            f"-volume.max=20 -s3 -s3.port={s3} -s3.port.iceberg=0 -s3.config=s3.json"
        )
        with (self._folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self._weed, "server", *options.split()], cwd=self._folder, stdout=log, stderr=log
            )

    def wait_until(self, condition):
        give_up = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(BotoCoreError, ClientError):
                if condition():
                    return
            time.sleep(0.1)
        pytest.fail(f"weed did not come up:\n{(self._folder / 'log').read_text()[-2000:]}")

    def takes_writes(self):
        if not self.admin.list_buckets()["Buckets"]:
            self.admin.create_bucket(Bucket="spills")
        self.admin.put_object(Bucket="spills", Key="ready", Body=b"ready")
        # After its first volume a new server waits 15 s to add more, and until then a write may hang.
        return len(list(self._folder.glob("spills_*.dat"))) > 1

    def kill(self):
        self.process.kill()
        self.process.wait()
        for port in self._ports:
            for each in (port, port + GRPC):
                for left in Path("/tmp").glob(f"seaweedfs-*-{each}.sock"):
                    left.unlink()

    def close(self):
        self.kill()
        self.admin.close()

    def keys(self, url):
        listing = self.admin.list_objects_v2(Bucket="spills", Prefix=url.removeprefix("s3://spills/"))
        return [entry["Key"] for entry in listing.get("Contents", [])]

    def fetch(self, locator):
        return self.admin.get_object(Bucket="spills", Key=locator.removeprefix("s3://spills/"))["Body"].read()


class Relay:
    """Passes TCP on to a port.

    `up` and `down` count bytes. `rate` slows each connection, in bytes a second. `gate` is called with
    each piece before it is passed on, and if it returns false that connection hangs. `rewrite` may
    change each piece that the server sends.
    """

    def __init__(self, port, ssl=None):
        self.up = self.down = 0
        self.rate = None
        self.gate = lambda piece: True
        self.rewrite = lambda piece: piece
        self._port = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"http{'s' if ssl else ''}://127.0.0.1:{self._listener.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._closed = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(ssl,))
        self._thread.start()

    def _run(self, ssl):
        async def serve():
            server = await asyncio.start_server(self._connect, sock=self._listener, ssl=ssl)
            await self._closed.wait()
            server.close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    async def _connect(self, from_client, to_client):
        with suppress(OSError, asyncio.CancelledError), ExitStack() as stack:
            stack.callback(to_client.transport.abort)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            stack.callback(to_server.transport.abort)
            await asyncio.gather(
                self._pump(from_client, to_server, "up"), self._pump(from_server, to_client, "down")
            )

    async def _pump(self, reader, writer, counter):
        with suppress(OSError), closing(writer):
            while piece := await reader.read(self.rate // 20 if self.rate else 2**18):
                setattr(self, counter, getattr(self, counter) + len(piece))
                if not self.gate(piece):
                    await self._closed.wait()
                writer.write(self.rewrite(piece) if counter == "down" else piece)
                await writer.drain()
                if self.rate:
                    await asyncio.sleep(len(piece) / self.rate)

    def close(self):
        self._loop.call_soon_threadsafe(self._closed.set)
        self._thread.join()


@pytest.fixture(scope="session")
def _servers(require_program, tmp_path_factory):
    """Two servers, started together because each spends most of its start-up waiting."""
    with ExitStack() as stack:
        servers = []
        for _ in range(2):
            server = Server(require_program("weed"), tmp_path_factory.mktemp("weed"))
            server.start()
            servers.append(stack.enter_context(closing(server)))
            server.wait_until(server.admin.list_buckets)
        yield servers


@pytest.fixture(scope="session")
def server(_servers):
    _servers[0].wait_until(_servers[0].takes_writes)
    return _servers[0]


@pytest.fixture
def spare_server(_servers):
    """A server for the one test that kills it."""
    _servers[1].wait_until(_servers[1].takes_writes)
    return _servers[1]


@pytest.fixture
def relay_to():
    with ExitStack() as stack:
        yield lambda server, ssl=None: stack.enter_context(closing(Relay(server.port, ssl)))


@pytest.fixture
def relay(relay_to, server):
    return relay_to(server)


@pytest.fixture
def dead_endpoint():
    """A loopback port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def _dummy_keys(_own_environment, monkeypatch, dead_endpoint):
    """Whatever a test or its child process forgets to pass, it has keys and stays on loopback."""
    for name, value in KEYS.items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_endpoint)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def url():
    return f"s3://spills/{secrets.token_hex(4)}/app"


@pytest.fixture
def store(server, url):
    return S3SpillStore.from_url(url, endpoint=server.endpoint)


@pytest.fixture
def save():
    """Return a function that saves text, or an async iterable of bytes."""

    def save(store, content):
        fields = {
            "owner": SpillOwner(session_id="s1"),
            "source": SpillSource(tool_name="bash", call_id="c1", label="result"),
            "suggested_name": "bash.txt",
        }
        if isinstance(content, str):
            return store.save_text(SaveTextSpill(**fields, content=content))
        return store.save_stream(SaveStreamSpill(**fields, chunks=content))

    return save
