"""Lets the reading threads hand slow work, such as a save or a search, to the event loop."""

import asyncio
from collections.abc import Coroutine, Hashable
from concurrent.futures import Future
from typing import Any

from dsh.spill_cli._proxy.wire import id_key


class Jobs:
    """The work under way, each job with the id of the request that it answers. Create it on the loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._running: dict[Future[None], Hashable] = {}

    def start(self, work: Coroutine[Any, Any, None], request_id: object) -> None:
        try:
            job = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError:  # The loop is closed, and the process is on its way out.
            work.close()
            return
        self._running[job] = id_key(request_id)
        job.add_done_callback(self._running.pop)

    def cancel(self, request_id: object) -> None:
        for job, key in self._running.copy().items():
            if key is not None and key == id_key(request_id):
                job.cancel()

    async def finish(self) -> None:
        while jobs := [asyncio.wrap_future(job) for job in self._running.copy() if not job.done()]:
            await asyncio.wait(jobs)
