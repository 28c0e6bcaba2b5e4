"""What the history budget costs in a request, and how often it changes a request's start.

Times are medians of rounds in which the contenders take turns. The yardstick is `json.dumps` of the same
texts, which any host does to send them. Each round gets new string objects, as from a checkpoint.
"""

import asyncio
import json
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from benchlib import CALL, Action, median_seconds, print_machine, print_table, sample_log
from dsh.spill import CallId
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall

RESULT_BYTES = 4000


def history(count: int, script: str = "ASCII") -> list[tuple[ToolCall, str]]:
    text = sample_log(RESULT_BYTES, script).encode()[: RESULT_BYTES - 8].decode(errors="ignore")
    return [(replace(CALL, call_id=CallId(str(number))), f"{number:7}\n{text}") for number in range(count)]


async def nothing_new_to_clear(folder: Path, script: str, budget: int) -> list[str]:
    policy, entries = SpillPolicy(LocalSpillStore(folder), max_history_bytes=budget), history(1000, script)
    start = time.perf_counter()
    await policy.bound_history(entries)
    first = time.perf_counter() - start

    async def dumps() -> None:
        json.dumps([text for _, text in entries])

    def renew_strings() -> None:
        entries[:] = [(call, text.encode().decode()) for call, text in entries]

    actions: dict[str, Action] = {"dumps": dumps, "bound": lambda: policy.bound_history(entries)}
    times = await median_seconds(actions, 21, renew_strings)
    return [
        f"{script}, {budget // 1000:,} KB",
        *(f"{times[name] * 1000:.1f} ms" for name in actions),
        f"{times['bound'] / times['dumps']:.2f}x (target: under 5)",
        f"{first * 1000:.0f} ms",
    ]


async def a_long_run(folder: Path, budget: int, calls: int) -> list[str]:
    policy, entries = SpillPolicy(LocalSpillStore(folder), max_history_bytes=budget), history(calls)
    requests = [await policy.bound_history(entries[: count + 1]) for count in range(calls)]
    changes = sum(old != new[:-1] for old, new in pairwise(requests))
    largest = max(len("".join(texts).encode()) for texts in requests)
    return [
        f"{calls} calls, {budget:,} bytes",
        f"{largest:,}",
        f"{changes / calls:.0%} (target: 25% at most)",
    ]


async def main(folder: Path) -> None:
    print_machine()
    print_table(
        ["1,000 results of 4 KB; budget", "json.dumps", "nothing new to clear", "ratio", "the first cut"],
        [
            await nothing_new_to_clear(folder, script, budget)
            for script in ("ASCII", "CJK")
            for budget in (500_000, 5_000_000)
        ],
    )
    print_table(
        ["results of 4 KB; budget", "largest request", "requests whose start changed"],
        [await a_long_run(folder, *run) for run in ((40_000, 100), (40_000, 200), (65_536, 200))],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
