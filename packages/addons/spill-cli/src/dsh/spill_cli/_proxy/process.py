"""Connects a client on stdio and a server to the relay, and ends in good order when either side goes.

The main thread only catches signals. A thread for each side reads its lines, and an event loop from
`dsh.spill.bridge` runs the saves and waits for the end. No socket is used, since a sandbox may forbid it.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any, Protocol

from dsh.spill.bridge import run_sync
from dsh.spill_cli import _os
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES, Ends, Outlet, read_lines, start_thread
from dsh.spill_cli._proxy.relay import Relay
from dsh.spill_cli._terminal import warn

_EXIT_SECONDS = 5  # For the server to finish once its input has closed.
_TERM_SECONDS = 1  # The official clients kill the proxy 2 s after their own SIGTERM.
_SIGNAL_POLL_SECONDS = 0.2
# A server that outruns the client is made to wait. The client is read much further ahead of a stuck
# server, because the end of its input is how we learn that it has gone.
_CLIENT_BACKLOG = 2**20
_SERVER_BACKLOG = MAX_MESSAGE_BYTES

MakeRelay = Callable[[Outlet, Outlet], Relay]


class Server(Protocol):
    """A child process or a thread that reads lines from one pipe and writes lines to another."""

    stdin: int
    stdout: int

    def wait(self) -> int: ...

    def terminate(self) -> None: ...


def run_proxy(started: AbstractContextManager[Server], make_relay: MakeRelay) -> int:
    """Relay between stdio and a server until one side goes, and return the exit status.

    Leaving `started` kills whatever is left of the server.
    """
    with _os.caught_signals(_os.STOP_SIGNALS) as signals, ExitStack() as stack:
        return run_sync(_supervise(stack.enter_context(started), stack.close, make_relay, signals))


async def _supervise(
    server: Server, kill: Callable[[], None], make_relay: MakeRelay, signals: deque[int]
) -> int:
    signalled = asyncio.create_task(_first_signal(signals))

    async def wait(*events: Awaitable[Any], seconds: float | None = None) -> None:
        """Wait for the first of the events, or a signal."""
        futures = [signalled, *map(asyncio.ensure_future, events)]
        await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    stdin, stdout = _os.claim_stdio()
    to_client, to_server = Outlet(stdout), Outlet(server.stdin)
    relay = make_relay(to_client, to_server)
    client_ended = _pump(stdin, relay.from_client, partial(to_server.wait_for_room, _SERVER_BACKLOG))
    server_ended = _pump(server.stdout, relay.from_server, partial(to_client.wait_for_room, _CLIENT_BACKLOG))
    to_client_closed = asyncio.wrap_future(to_client.closed)
    to_server_closed = asyncio.wrap_future(to_server.closed)
    exited: asyncio.Future[Any] = asyncio.wrap_future(start_thread(server.wait))

    await wait(client_ended, to_client_closed, server_ended, to_server_closed, exited)
    client_left = client_ended.done() or to_client_closed.done()
    if client_left:
        # A call that waits for the tool list may still have to go to the server.
        await wait(relay.jobs.finish(), exited, seconds=_EXIT_SECONDS)
    to_server.close()
    await wait(exited, seconds=_EXIT_SECONDS)
    server_status = exited.result() if exited.done() else None
    server.terminate()
    await asyncio.wait([exited, server_ended], timeout=_TERM_SECONDS)
    kill()

    # What the server said before it went is still delivered.
    await wait(server_ended, seconds=_EXIT_SECONDS)
    ending = "was stopped" if server_status is None else f"exited with status {server_status}"
    failure = f"dsh-spill: the MCP server {ending} before it answered."
    relay.fail_open_requests(failure)
    await wait(relay.jobs.finish(), to_client_closed)
    relay.fail_open_requests(failure)
    to_client.close()
    await wait(to_client_closed)
    # A thread that ends from now on must not call into the closed loop.
    for event in (client_ended, to_client_closed, server_ended, to_server_closed, exited):
        event.cancel()

    if signals:
        return _os.exit_status(-signals[0])
    if client_left:
        return server_status or 0
    warn("the server closed its end of the connection" if server_status is None else f"the server {ending}")
    return server_status or 1


async def _first_signal(signals: deque[int]) -> None:
    while not signals:  # noqa: ASYNC110 (a signal handler cannot safely wake another thread's loop)
        await asyncio.sleep(_SIGNAL_POLL_SECONDS)


def _pump(fd: int, handle: Callable[[bytes | Ends], None], pause: Callable[[], None]) -> asyncio.Future[None]:
    """Hand each line to `handle` in a new thread. The future is done when the input ends."""

    def run() -> None:
        for line in read_lines(fd):
            handle(line)
            pause()

    return asyncio.wrap_future(start_thread(run))
