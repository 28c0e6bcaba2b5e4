import json
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

HERE = Path(__file__).parent


class End:
    """One side of the conversation."""

    def __init__(self, hears, says):
        self.hears, self.says = hears, says

    def send(self, message):
        if not isinstance(message, bytes):
            message = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        self.says.write(message)
        self.says.flush()
        return message

    def line(self):
        return self.hears.readline()

    def receive(self):
        return json.loads(self.line())


class Proxy:
    """A running `dsh-spill mcp`, with the test on both sides of it."""

    def __init__(self, process, log):
        self.process, self._log = process, log
        self.client = End(process.stdout, process.stdin)
        self.server = self.server_pid = None

    def log(self):
        return self._log.read_text(encoding="utf-8")

    def request(self, method, params=None, id=1):
        """Send a request, and see it reach the server unchanged."""
        sent = self.client.send({"id": id, "method": method, "params": params or {}})
        assert self.server.line() == sent

    def exchange(self, method, params, /, **reply):
        self.request(method, params)
        self.server.send({"id": 1, **reply})
        return self.client.receive()

    def result_of(self, result, tool="fetch"):
        return self.exchange("tools/call", {"name": tool}, result=result)["result"]

    def list_tools(self, *names, **page):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        reply = self.exchange("tools/list", {}, result={"tools": tools, **page})
        return [tool["name"] for tool in reply["result"]["tools"]]

    def read_back(self, name, **arguments):
        self.client.send({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
        result = self.client.receive()["result"]
        assert not result["isError"], result
        return result["content"][0]["text"]

    def ping(self):
        """Make a round trip, which also shows that nothing else was waiting on either side."""
        assert self.exchange("ping", {}, result={}) == {"jsonrpc": "2.0", "id": 1, "result": {}}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def launch(tmp_path_factory, store):
    """Return a function that starts the proxy in front of a command, or with none."""
    with ExitStack() as stack:

        def start(server, *options, program=("dsh-spill",), command="mcp"):
            log = tmp_path_factory.mktemp("proxy") / "stderr"
            process = subprocess.Popen(
                [*program, command, "--store", store, *options, "--", *server],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("wb")),
            )
            stack.enter_context(suppress(OSError))  # Closing a pipe whose reader has gone.
            stack.enter_context(process)
            stack.callback(process.terminate)
            return Proxy(process, log)

        yield start


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture
def start(launch):
    """Return a function that starts the proxy in front of a server that the test plays."""
    with ExitStack() as stack:

        def start(*options, **how):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                puppet = [sys.executable, "-S", HERE / "puppet.py", str(listener.getsockname()[1])]
                proxy = launch(puppet, *options, **how)
                connection = stack.enter_context(listener.accept()[0])
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            stack.enter_context(suppress(ConnectionError))
            proxy.server = End(*(stack.enter_context(connection.makefile(mode)) for mode in ("rb", "wb")))
            proxy.server_pid = int(proxy.server.line())
            return proxy

        yield start


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture(scope="session")
def locators():
    """Return a function that takes the locators from the notices in a text, as a model would."""
    return lambda text: re.findall(r"^Full text: (.+)$", text, re.M)


@pytest.fixture(scope="session")
def saved(locators):
    """Return a function that gives the content of the one artifact that a replacement names."""

    def read(text):
        [locator] = locators(text)
        return Path(locator).read_bytes().decode()

    return read


@pytest.fixture(scope="session")
def long_log():
    return "".join(f"line {number} of the log\n" for number in range(5000))


@pytest.fixture(scope="session")
def sdk_server():
    return [sys.executable, str(HERE / "sdk_server.py")]


@pytest.fixture
def connect(store, tmp_path):
    """Return a function that connects the official client to a server, through the proxy or not."""

    @asynccontextmanager
    async def connect(server, *options, direct=False, env=None, **settings):
        command = server if direct else ["dsh-spill", "mcp", "--store", str(store), *options, "--", *server]
        parameters = StdioServerParameters(command=command[0], args=command[1:], env=env)
        with (tmp_path / "stderr").open("a") as log:
            async with Client(stdio_client(parameters, log), **settings) as client:
                yield client

    return connect
