"""Runs a query in a process that can be killed, since jq holds the GIL and cannot be interrupted.

A query waits for its turn, copies the artifact to a temporary file, and starts `child` on that file. So the
time limit leaves out the wait and a slow store, and the running query needs nothing from an event loop.
"""

import importlib.util
import json
import math
import re
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

from dsh.spill import SpillError
from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import _os, wording
from dsh.spill_agents._readback.artifact import Artifact
from dsh.spill_agents._readback.page import Answer, Limits, Page
from dsh.spill_agents._readback.process import start_child
from dsh.spill_agents._readback.turns import Turns
from dsh.spill_policy.text import ESCAPE, char_start, clip_head, decode, encode

_CHILD = f"{__package__}.child"
# The rest of a character that a range cuts.
_CHAR = 3
# One query at a time in the process, so that all together stay within one memory limit. A turn can be taken
# over while its child still runs, so that has a lock too.
_QUERIES = Turns(1)
_one_child = threading.Lock()


def _forget_child() -> None:
    global _one_child
    _one_child = threading.Lock()


_os.at_fork(lambda: None, lambda: None, _forget_child)


def has_jq() -> bool:
    return importlib.util.find_spec("jq") is not None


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
        "escape": ESCAPE.pattern.decode(),
    }
    output, report = await page.once(lambda: _run(artifact, json.dumps(request).encode() + b"\n", limits))
    reading = report.get("reading") or {}
    note = wording.read_as(reading["name"], reading["unit"], slurp=slurp) if reading else ""
    note = f"{note} {reading.get('warning', '')}".strip()
    failure = _explain(report["failure"], reading, filter) if report["failure"] else ""
    skipped = char_start(output, byte - first)
    data = output[skipped:]
    shown = clip_head(data, max(page.room_beside(note, failure), 4))
    if shown != data:
        shown = shown[: shown.rfind(b"\n") + 1] or shown
        footer = wording.footer(note, wording.MORE_RESULTS, then=page.call(byte=first + skipped + len(shown)))
        return page.answer([decode(shown).removesuffix("\n")], footer)
    text = decode(data).removesuffix("\n")
    if not text and failure:
        raise SpillError(f"{note} {failure}".lstrip())
    if not text:
        return Answer(wording.footer(note, wording.NO_MORE_RESULTS if byte else wording.NO_RESULT))
    if note or failure:
        return page.answer([text], wording.footer(note, failure), 2 if failure else 0)
    return Answer(text)


def _explain(failure: dict[str, Any], reading: dict[str, str], filter: str) -> str:
    stage: str = failure["stage"]
    message: str = failure["message"]
    if stage == "read":
        return message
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
    if failure.get("number"):
        unit = reading.get("unit", "line")
        return wording.records_failed(stage, message, unit, failure["number"], failure["count"])
    return wording.jq_failed(stage, message)


async def _run(artifact: Artifact, request: bytes, limits: Limits) -> tuple[bytes, dict[str, Any]]:
    """Return the child's output and its report."""
    await artifact.take_turn(_QUERIES)
    abandoned = threading.Event()
    try:
        file = artifact.temporary_file()
        file.write(request)
        await artifact.copy_to(file)
        status, output, errors = await run_blocking(_supervise, file, limits.seconds, abandoned)
    except OSError as error:
        raise SpillError(wording.cannot_start("query", error.strerror)) from error
    finally:
        abandoned.set()
    if status == 0:
        return output, json.loads(errors.splitlines()[-1])
    if b"cannot allocate memory" in errors or b"MemoryError" in errors:
        raise SpillError(wording.query_out_of_memory(limits.query_memory))
    if b"No module named 'yaml'" in errors:
        raise SpillError(wording.NO_JQ)
    raise SpillError(wording.query_crashed(status))


def _supervise(file: BinaryIO, seconds: float, abandoned: threading.Event) -> tuple[int, bytes, bytes]:
    with _one_child:
        if not abandoned.is_set():
            with start_child(_CHILD, file, subprocess.PIPE, subprocess.PIPE) as child:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline and not abandoned.is_set():
                    with suppress(subprocess.TimeoutExpired):
                        output, errors = child.communicate(timeout=0.05)
                        return child.returncode, output, errors
                child.kill()
    raise SpillError(wording.query_timed_out(seconds))
