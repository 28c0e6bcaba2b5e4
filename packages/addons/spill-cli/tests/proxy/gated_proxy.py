"""`dsh-spill`, with a local store whose saves and look-ups each wait for a FIFO to be opened and closed."""

import asyncio
import sys
from pathlib import Path

from dsh.spill_cli import main
from dsh.spill_local import LocalSpillStore

gate = Path(sys.argv.pop(1))


def gated(method):
    async def wait_first(*arguments):
        await asyncio.to_thread(gate.read_bytes)
        return await method(*arguments)

    return wait_first


LocalSpillStore.save_text = gated(LocalSpillStore.save_text)
LocalSpillStore.describe = gated(LocalSpillStore.describe)
main()
