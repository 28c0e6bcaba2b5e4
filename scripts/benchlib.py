"""What the benchmarks share: sample text, and measures of time, memory and event-loop stall."""

import asyncio
import gc
import os
import platform
import random
import statistics
import time
import tracemalloc
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from itertools import chain

from dsh.spill import CallId, SaveTextSpill, SessionId, SpillOwner, SpillSource
from dsh.spill_policy import ToolCall

CALL = ToolCall(session_id=SessionId("bench"), tool_name="bash", call_id=CallId("1"))
SIZES = {"100 KB": 100_000, "10 MB": 10_000_000, "100 MB": 100_000_000}
MIB = 2**20

Action = Callable[[], Awaitable[object]]

_WORDS = {
    "ASCII": "request worker cache module linked queued upload index shard batch route token stream commit",
    "CJK": "要求 処理 完了 接続 設定 読込 書込 索引 経路 転送 待機 確認 開始 終了",
}


def sample_log(size: int, script: str = "ASCII") -> str:
    """Return a seeded log of about `size` UTF-8 bytes, with no failure in it and no two lines alike."""
    rng = random.Random(size)
    words = _WORDS[script].split()
    phrases = [" ".join(rng.choices(words, k=rng.randint(4, 10))) for _ in range(997)]
    lines: list[str] = []
    while size > 0:
        number = len(lines)
        stamp = f"2026-01-01T{number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}Z"
        lines.append(f"{stamp} INFO [{number}] {phrases[number % 997]}\n")
        size -= len(lines[-1].encode())
    return "".join(lines)


def request(text: str, session: str = "bench") -> SaveTextSpill:
    source = SpillSource(tool_name=CALL.tool_name, call_id=CALL.call_id, label="result")
    owner = SpillOwner(session_id=SessionId(session))
    return SaveTextSpill(owner=owner, source=source, suggested_name="bash.txt", content=text)


async def median_seconds(
    actions: Mapping[str, Action], rounds: int, between: Callable[[], object] = lambda: None
) -> dict[str, float]:
    """Time the actions in turns, so that a change in the machine's speed falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            start = time.perf_counter()
            await action()
            times[name].append(time.perf_counter() - start)
            between()
    return {name: statistics.median(values) for name, values in times.items()}


async def peak_mib(action: Action) -> float:
    """Return the most memory that Python allocated during the action, beyond what was held before."""
    gc.collect()
    tracemalloc.start()
    try:
        await action()
        return tracemalloc.get_traced_memory()[1] / MIB
    finally:
        tracemalloc.stop()


async def longest_stall_ms(action: Action) -> float:
    """Return the longest that a 1 ms timer on the same loop was late during the action."""
    longest = 0.0
    task = asyncio.ensure_future(action())
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start - 0.001)
    await task
    return longest * 1000


def print_machine() -> None:
    print(platform.system(), platform.machine(), f"{os.cpu_count()} cores, Python", platform.python_version())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    print()
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
