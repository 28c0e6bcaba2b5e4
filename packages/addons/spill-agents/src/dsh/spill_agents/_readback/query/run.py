"""Running a jq filter in a process that can be killed, since jq holds the GIL and cannot be interrupted."""

import asyncio
import importlib.util
import json
import math
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from pathlib import Path
from typing import IO

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import BLOCK, Artifact, in_order
from dsh.spill_agents._readback.page import Answer, Limits, Page
from dsh.spill_policy.text import ESCAPE, char_start, clip_head, decode, encode

_SCRIPT = Path(__file__).with_name("child.py")
_FILTER_FAILED = 5
# The rest of a character that a range cuts.
_CHAR = 3
# One lock for the process, so that all queries together stay within one memory limit.
_ONE_AT_A_TIME = threading.Lock()


def jq_folder() -> str | None:
    """Return the folder that jq is imported from, or `None` if it is not installed."""
    spec = importlib.util.find_spec("jq")
    return str(Path(spec.origin).parent) if spec and spec.origin else None


async def query(artifact: Artifact, page: Page, *, filter: str, slurp: bool, byte: int) -> Answer:
    """Answer a query with its result from offset `byte` on: one line of compact JSON for each value."""
    limits = page.limits
    if artifact.size > limits.query_bytes:
        raise SpillError(wording.document_too_large(artifact.size, limits.query_bytes))
    byte = max(byte, 0)
    first = max(byte - _CHAR, 0)
    request = {
        "filter": decode(encode(filter.strip() or ".")),
        "slurp": slurp,
        "start": first,
        "length": page.room + 3 * _CHAR,
        "seconds": math.ceil(limits.seconds) + 1,
        "memory": limits.query_memory,
        "jq_folder": jq_folder(),
        "no_modules": wording.NO_MODULES,
        "no_inputs": wording.NO_INPUTS,
        "escape": ESCAPE.pattern.decode(),
        "failed": _FILTER_FAILED,
    }
    status, output, errors = await page.once(
        lambda: _run(artifact, json.dumps(request).encode() + b"\n", limits.seconds)
    )
    skipped = char_start(output, byte - first)
    data = output[skipped:]
    shown = clip_head(data, page.room)
    if shown != data:
        shown = shown[: shown.rfind(b"\n") + 1] or shown
        footer = wording.footer(wording.MORE_RESULTS, then=page.call(byte=first + skipped + len(shown)))
        return page.answer([decode(shown).removesuffix("\n")], footer)
    text = decode(data).removesuffix("\n")
    if status == 0:
        return Answer(text or (wording.NO_MORE_RESULTS if byte else wording.NO_RESULT))
    failure = _explain(status, errors, limits, filter)
    if not text:
        raise SpillError(failure)
    return page.answer([text], wording.footer(failure), 2)


def _explain(status: int, errors: bytes, limits: Limits, filter: str) -> str:
    if status != _FILTER_FAILED:
        starved = b"cannot allocate memory" in errors or b"MemoryError" in errors
        return wording.query_out_of_memory(limits.query_memory) if starved else wording.query_crashed(status)
    failure = json.loads(errors.splitlines()[-1])
    stage, message = failure["stage"], failure["message"]
    if stage == "compile" and "'" in filter and "INVALID_CHARACTER" in message:
        return wording.SINGLE_QUOTES
    if stage == "compile":
        # jq goes on to quote the program, which is not quite what the model sent.
        message = re.split(r" at <top-level>|\n", message.removeprefix("jq: error: "))[0]
        if re.search(r"unexpected (import|include|module)\b", message):
            message = wording.NO_MODULES
        elif "unexpected ')'" in message and ")" not in filter:
            message = wording.UNFINISHED
    message = decode(clip_head(encode(" ".join(message.removeprefix("parse error: ").split())), 100))
    if failure.get("line"):
        return wording.records_failed(stage, message, failure["line"], failure["count"])
    return wording.jq_failed(stage, message)


async def _run(artifact: Artifact, request: bytes, seconds: float) -> tuple[int, bytes, bytes]:
    """Return the process's status, output and errors.

    Its input is fetched into a file first. So the time limit leaves out a slow store, and the running query
    needs nothing from an event loop, which a synchronous query that waits for its turn may be blocking.
    """
    abandoned = threading.Event()
    # A thread of its own keeps a waiting query from taking one that the store needs.
    thread = ThreadPoolExecutor(1, thread_name_prefix="dsh-spill-query")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        await asyncio.wrap_future(thread.submit(file.write, request))
        fetched = in_order(lambda at: artifact.fetch(at, at + BLOCK), range(0, artifact.size, BLOCK))
        async with aclosing(fetched) as blocks:
            async for block in blocks:
                await asyncio.wrap_future(thread.submit(file.write, block))
        return await asyncio.wrap_future(thread.submit(_supervise, file, seconds, abandoned))
    except OSError as error:
        raise SpillError(wording.query_cannot_start(error.strerror)) from error
    finally:
        abandoned.set()
        thread.submit(file.close)
        thread.shutdown(wait=False)


def _supervise(file: IO[bytes], seconds: float, abandoned: threading.Event) -> tuple[int, bytes, bytes]:
    file.flush()
    file.seek(0)
    command = [sys.executable, "-I", "-S", str(_SCRIPT)]
    pipe = subprocess.PIPE
    with (
        _ONE_AT_A_TIME,
        subprocess.Popen(command, stdin=file, stdout=pipe, stderr=pipe, env={}, cwd="/") as jq,
    ):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not abandoned.is_set():
            with suppress(subprocess.TimeoutExpired):
                output, errors = jq.communicate(timeout=0.05)
                return jq.returncode, output, errors
        jq.kill()
    raise SpillError(wording.query_timed_out(seconds))
