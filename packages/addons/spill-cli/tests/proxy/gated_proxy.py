"""`dsh-spill`, with a local store whose saves and look-ups each connect to a port and wait to be cut off."""

import asyncio
import socket
import sys

from dsh.spill_cli import main
from dsh.spill_local import LocalSpillStore

port = int(sys.argv.pop(1))


def pass_gate():
    with socket.create_connection(("127.0.0.1", port)) as gate:
        gate.recv(1)


def gated(method):
    async def wait_first(*arguments):
        await asyncio.to_thread(pass_gate)
        return await method(*arguments)

    return wait_first


LocalSpillStore.save_text = gated(LocalSpillStore.save_text)
LocalSpillStore.describe = gated(LocalSpillStore.describe)
main()
