"""Measures read-back against its targets: speed beside ripgrep, and memory alone and in a crowd.

Run it with `uv run python scripts/bench_search.py`. It needs `rg`, `sort` and `uniq` on the PATH. Name parts
(`speed`, `busy`, `find`, `memory`, `crowd`) to run only those.

The log is seeded, has ten failures in it, and is in the page cache. Every call gets a new `SpillTools`, so
nothing is cached, and its answer is checked once. A time is a median over rounds in which the two sides take
turns. ripgrep's includes starting its process.

Memory for one call is the peak that Python allocates. That leaves out RE2's own, at most 8 MiB for a pattern.
The stall is the longest delay to a 1 ms timer on the same event loop. Memory for a crowd is the growth in the
peak resident size of a new process, on Linux.
"""

import asyncio
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchlib import (
    CALL,
    SIZES,
    Action,
    longest_stall_ms,
    median_seconds,
    peak_mib,
    print_machine,
    print_table,
    request,
    sample_log,
)
from dsh.spill_agents import SpillTools
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

LITERAL = "linker FAILED"
RARE = r"step \d+: \w+"
QUESTION = "Why did the linker fail?"
TALLY = r"\] (\w+)"


def failing_log(size: int) -> list[str]:
    lines = sample_log(size).splitlines()
    for failure in range(10):
        lines[len(lines) * (2 * failure + 1) // 20] = f"step {failure}: {LITERAL}"
    return lines


def shell(command: str, locator: str) -> Action:
    async def action() -> object:
        return await asyncio.to_thread(
            subprocess.check_output, command.format(shlex.quote(locator)), shell=True
        )

    return action


class Bench:
    def __init__(self, folder: str) -> None:
        self.folder, self.store = folder, LocalSpillStore(folder)
        self.log = "\n".join(failing_log(SIZES["100 MB"])) + "\n"
        self._locators: dict[str, str] = {}

    async def saved(self, name: str) -> str:
        half = self.log[: len(self.log) // 2]
        texts: dict[str, Callable[[], str]] = {
            "100 MB": lambda: self.log,
            "20 MB": lambda: self.log[: self.log.index("\n", 20_000_000)],
            "50 MB": lambda: half,
            "50 MB in one line": lambda: half.replace("\n", " "),
            "50 MB coloured, CRLF": lambda: half.replace("INFO", "\x1b[32mINFO\x1b[0m").replace("\n", "\r\n"),
            "150,000 lines": lambda: "\n".join(self.log.split("\n", 150_000)[:-1]),
        }
        if name not in self._locators:
            self._locators[name] = (await self.store.save_text(request(texts[name]()))).locator
        return self._locators[name]

    def call(self, tool: str, text: str, seconds: float = 10, **arguments: object) -> Action:
        async def action() -> str:
            locator = self._locators.get(text) or await self.saved(text)
            return await SpillTools(self.store, max_seconds=seconds).call(
                f"spill_{tool}", {"locator": locator, **arguments}
            )

        return action

    async def speed(self) -> None:
        plain, coloured = "50 MB", "50 MB coloured, CRLF"
        lines = str(self.log.count("INFO"))

        async def beside(command: str, text: str = "100 MB", **arguments: Any) -> tuple[Action, Action]:
            return self.call("grep", text, 60, **arguments), shell(
                f"rg --no-config {command}", await self.saved(text)
            )

        def colours(**arguments: Any) -> tuple[Action, Action]:
            return self.call("grep", coloured, **arguments), self.call("grep", plain, **arguments)

        await self.saved(plain)
        await self.saved(coloured)
        tallied = f"-o -r '$1' '{TALLY}' {{}} | sort | uniq -c"
        await compare(
            [
                (
                    "literal search, to `rg -n -C2`",
                    2,
                    "step 9",
                    *await beside(f"-n -C2 -F '{LITERAL}' {{}}", pattern=LITERAL),
                ),
                (
                    "count of 10 lines, to `rg -c`",
                    2,
                    "10",
                    *await beside(f"-c -F '{LITERAL}' {{}}", pattern=LITERAL, output="count"),
                ),
                (
                    "count of every line, to `rg -c`",
                    2,
                    lines,
                    *await beside("-c -F INFO {}", pattern="INFO", output="count"),
                ),
                (
                    "tally of every line of 20 MB, to `rg -o`, `sort`, `uniq -c`",
                    6,
                    "14 distinct.]",
                    *await beside(tallied, "20 MB", pattern=TALLY, output="tally"),
                ),
                ("coloured to plain, 50 MB, literal", 3, "step 4", *colours(pattern=LITERAL)),
                ("coloured to plain, 50 MB, regex", 3, "step 4", *colours(pattern=RARE, ignore_case=True)),
                (
                    "coloured to plain, 50 MB, count of every line",
                    3,
                    "6",
                    *colours(pattern="INFO", output="count"),
                ),
            ]
        )

    async def busy(self) -> None:
        stop, rows = threading.Event(), []

        def spin() -> None:
            while not stop.is_set():
                pass

        await self.saved("150,000 lines")
        threading.Thread(target=spin, daemon=True).start()
        for output in ("count", "tally"):
            start = time.perf_counter()
            answer = str(await self.call("grep", "150,000 lines", pattern=TALLY, output=output)())
            whole = "149999" in answer and "Incomplete" not in answer
            rows.append([output, f"{time.perf_counter() - start:.1f}", 10, "yes" if whole else "no"])
        stop.set()
        print_table(["150,000 matches beside a busy thread", "time (s)", "deadline (s)", "complete"], rows)

    async def find(self) -> None:
        policy, call = SpillPolicy(self.store), replace(CALL, task=QUESTION)
        find = self.call("find", "100 MB", question=QUESTION)
        await compare(
            [("find, to a spill with intent", 1, LITERAL, find, lambda: policy.bound_text(call, self.log))]
        )

    async def memory(self) -> None:
        rare: dict[str, Any] = {"pattern": RARE, "ignore_case": True}
        calls: list[tuple[str, str, str, dict[str, Any]]] = [
            ("read at 90%", "read", "100 MB", {"byte": len(self.log) * 9 // 10}),
            ("search, rare hits", "grep", "100 MB", rare),
            ("search, rare hits", "grep", "50 MB in one line", rare),
            ("search, rare hits", "grep", "50 MB coloured, CRLF", rare),
            ("a full page and its total", "grep", "100 MB", {"pattern": "INFO"}),
            ("inverted search", "grep", "100 MB", {"pattern": "INFO", "invert": True}),
            (
                "tally, all distinct, for up to 10 s",
                "grep",
                "100 MB",
                {"pattern": r"\[\d+\]", "output": "tally"},
            ),
            ("find", "find", "100 MB", {"question": QUESTION}),
        ]
        rows = []
        for name, tool, text, arguments in calls:
            await self.saved(text)
            action = self.call(tool, text, **arguments)
            rows.append(
                [text, name, f"{await longest_stall_ms(action):.1f}", f"{await peak_mib(action):.1f}", 32]
            )
        print_table(["artifact", "call", "loop stall (ms)", "extra memory (MiB)", "target"], rows)

    async def crowd(self) -> None:
        command = [sys.executable, __file__, "--crowd", self.folder, await self.saved("50 MB")]
        rows = []
        for form in ("tasks", "threads"):
            rows.append(
                [
                    form,
                    *(await asyncio.to_thread(subprocess.check_output, [*command, form], text=True)).split(),
                    128,
                ]
            )
        print_table(["100 searches of 50 MB at once", "time (s)", "extra memory (MiB)", "target"], rows)


async def compare(cases: list[tuple[str, int, str, Action, Action]]) -> None:
    """Print each case: its name, its target ratio, a text that our answer holds, and the two sides."""
    rows = []
    for name, target, expected, ours, other in cases:
        start = time.perf_counter()
        if expected not in (answer := str(await ours())):
            raise AssertionError(f"{name}: {expected!r} is not in {answer}")
        rounds = 7 if time.perf_counter() - start < 0.5 else 2
        mine, theirs = (await median_seconds({"ours": ours, "other": other}, rounds)).values()
        rows.append([name, f"{mine * 1000:.0f}", f"{theirs * 1000:.0f}", f"{mine / theirs:.2f}", target])
    print_table(["task", "ours (ms)", "other (ms)", "ratio", "target"], rows)


def crowd(folder: str, locator: str, form: str) -> None:
    """Run 100 searches at once in this process, and print the time and the growth in memory."""

    def resident(field: str) -> float:
        return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    async def as_tasks() -> None:
        await asyncio.gather(*(tools.call("spill_grep", arguments) for _ in range(100)))

    tools, arguments = SpillTools(LocalSpillStore(folder)), {"locator": locator, "pattern": LITERAL}
    before, start = resident("VmRSS"), time.perf_counter()
    if form == "tasks":
        asyncio.run(as_tasks())
    else:
        with ThreadPoolExecutor(100) as threads:
            list(threads.map(lambda _: tools.call_sync("spill_grep", arguments), range(100)))
    print(f"{time.perf_counter() - start:.1f} {resident('VmHWM') - before:.0f}")


async def main(parts: list[str]) -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for part in parts or ("speed", "busy", "find", "memory", "crowd"):
            await getattr(bench, part)()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--crowd"]:
        crowd(*sys.argv[2:])
    else:
        asyncio.run(main(sys.argv[1:]))
