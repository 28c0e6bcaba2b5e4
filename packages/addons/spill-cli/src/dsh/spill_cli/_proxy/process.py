"""Starts the server, connects both sides to the relay, and leaves no process behind."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from dsh.spill_cli._os import posix as _posix
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES, Ends, Outlet, read_lines, start_thread
from dsh.spill_cli._proxy.relay import Relay
from dsh.spill_cli._terminal import warn

_EXIT_SECONDS = 5  # For the server to finish once its input has closed.
_TERM_SECONDS = 1  # The official clients kill the proxy 2 s after their own SIGTERM.
# A server that outruns the client is made to wait. The client is read much further ahead of a stuck
# server, because the end of its input is how we learn that it has gone.
_CLIENT_BACKLOG = 2**20
_SERVER_BACKLOG = MAX_MESSAGE_BYTES


async def run_proxy(command: Sequence[str], make_relay: Callable[[Outlet, Outlet], Relay]) -> int:
    """Relay between stdio and `command` until one side goes, and return the exit status."""
    signalled = _posix.first_stop_signal()
    server_stdin, to_server = os.pipe()
    from_server, server_stdout = os.pipe()
    try:
        process = await _posix.start_group(command, server_stdin, server_stdout)
    except OSError as error:
        return _posix.launch_failure(command, error)
    os.close(server_stdin)
    os.close(server_stdout)

    async def wait(*events: Awaitable[Any], seconds: float | None = None) -> None:
        """Wait for the first of the events, or a signal."""
        futures = [signalled, *map(asyncio.ensure_future, events)]
        await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    with _posix.group_killed_at_exit(process.pid):
        from_client, to_client = _posix.claim_stdio()
        client, server = Outlet(to_client), Outlet(to_server)
        relay = make_relay(client, server)
        client_ended = _pump(from_client, relay.from_client, partial(server.wait_for_room, _SERVER_BACKLOG))
        server_ended = _pump(from_server, relay.from_server, partial(client.wait_for_room, _CLIENT_BACKLOG))
        client_deaf, server_deaf = asyncio.wrap_future(client.closed), asyncio.wrap_future(server.closed)
        exited: asyncio.Future[Any] = asyncio.create_task(process.wait())

        await wait(client_ended, client_deaf, server_ended, server_deaf, exited)
        client_left = client_ended.done() or client_deaf.done()
        if client_left:
            # A call that waits for the tool list may still have to go to the server.
            await wait(relay.finish_jobs(), exited, seconds=_EXIT_SECONDS)
        server.close()
        await wait(exited, seconds=_EXIT_SECONDS)
        own_status = None if process.returncode is None else _posix.exit_status(process.returncode)
        _posix.signal_group(process.pid, signal.SIGTERM)
        await asyncio.wait([exited, server_ended], timeout=_TERM_SECONDS)
    await exited

    # What the server said before it went is still delivered.
    await wait(server_ended, seconds=_EXIT_SECONDS)
    ending = "was stopped" if own_status is None else f"exited with status {own_status}"
    failure = f"dsh-spill: the MCP server {ending} before it answered."
    relay.fail_open_requests(failure)
    await wait(relay.finish_jobs(), client_deaf)
    relay.fail_open_requests(failure)
    client.close()
    await wait(client_deaf)
    # A thread that ends from now on must not call into the closed loop.
    for event in (client_ended, client_deaf, server_ended, server_deaf):
        event.cancel()

    if signalled.done():
        return _posix.exit_status(-signalled.result())
    if client_left:
        return own_status or 0
    warn("the server closed its end of the connection" if own_status is None else f"the server {ending}")
    return own_status or 1


def _pump(fd: int, handle: Callable[[bytes | Ends], None], pause: Callable[[], None]) -> asyncio.Future[None]:
    """Hand each line to `handle` in a new thread. The future is done when the input ends."""

    def run() -> None:
        for line in read_lines(fd):
            handle(line)
            pause()

    return asyncio.wrap_future(start_thread(run))
