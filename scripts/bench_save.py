"""What a save costs: against a bare write, from sync code, in a crowded root, and through `pipe`.

Times are medians of rounds in which the contenders take turns, on the filesystem of the temporary
directory, with no fsync. The bare write is `write(text.encode())` to a new file. Memory is tracemalloc's
peak beyond the text, or for `pipe` the process's peak resident size. Stall is the longest that a 1 ms
timer on the same loop was late.

With `--quick` it leaves out `pipe` and the crowded root, which take minutes. It uses only public names, so
it can also time an earlier release that is put first on `PYTHONPATH`.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchlib import (
    CALL,
    MIB,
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
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

CROWD = 100_000
# Linux carries a parent's peak over to its child, so a small process starts the one that is measured.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def empty(folder: Path) -> None:
    for path in folder.rglob("*.*"):
        path.unlink()


async def against_a_bare_write(folder: Path, text: str) -> list[str]:
    async def bare() -> None:
        with (folder / "bare.txt").open("wb") as file:
            file.write(text.encode())

    store = LocalSpillStore(folder)
    actions: dict[str, Action] = {
        "bare": bare,
        "save": partial(store.save_text, request(text)),
        "preview": partial(SpillPolicy(store, preview="head-tail").bound_text, CALL, text),
    }
    times = await median_seconds(actions, 9 if len(text) > 1e6 else 201, partial(empty, folder))
    memory = max([await peak_mib(actions[name]) for name in ("save", "preview")])
    stall = max([await longest_stall_ms(actions[name]) for name in ("save", "preview")])
    ratios = [f"{times[name] / times['bare']:.2f}x" for name in ("save", "preview")]
    return [f"{times['bare'] * 1000:.2f} ms", *ratios, f"{memory:.1f} MiB", f"{stall:.1f} ms"]


async def within_the_cap(folder: Path, script: str) -> str:
    policy, text = SpillPolicy(LocalSpillStore(folder)), sample_log(16_000, script)
    start = time.perf_counter()
    for _ in range(10_000):
        await policy.bound_text(CALL, text)
    return f"{(time.perf_counter() - start) * 100:.1f} µs"


async def from_sync_code(folder: Path) -> list[list[str]]:
    """Spill 100 KB with `bound_text_sync`. With head-tail, nearly all of the time is the fixed cost."""

    async def spill(policy: SpillPolicy, text: str) -> None:
        policy.bound_text_sync(CALL, text)

    store, log = LocalSpillStore(folder), sample_log(100_000)
    records = json.dumps([{"id": number, "name": f"user {number}", "tags": ["a"]} for number in range(2000)])
    actions: dict[str, Action] = {
        "head-tail": partial(spill, SpillPolicy(store, preview="head-tail"), log),
        "log (target: half the time of 0.1.0)": partial(spill, SpillPolicy(store), log),
        "log, 4 KB preview": partial(spill, SpillPolicy(store, preview_bytes=4096), log),
        "JSON": partial(spill, SpillPolicy(store), records),
    }
    times = await median_seconds(actions, 41, partial(empty, folder))
    return [
        [name, f"{took * 1000:.1f} ms", f"{took / times['head-tail']:.1f}x"] for name, took in times.items()
    ]


async def in_a_crowded_root(folder: Path) -> list[list[str]]:
    """Save 100 KB under a quota with room to spare, while the first sweep runs and after it."""
    filler = LocalSpillStore(folder / "crowded")
    for session in range(CROWD // 100):
        await asyncio.gather(*(filler.save_text(request("x" * 100, str(session))) for _ in range(100)))
    if sys.platform != "win32":
        await asyncio.to_thread(os.sync)
    saved = request(sample_log(100_000))

    async def timed(store: LocalSpillStore, count: int) -> list[float]:
        times = []
        for _ in range(count):
            start = time.perf_counter()
            await store.save_text(saved)
            times.append(time.perf_counter() - start)
        return times

    # A sweep slows its whole process, so the roots take turns and no sweep outlasts its turn.
    samples: dict[str, list[float]] = {"empty root": [], "during a sweep": [], "between sweeps": []}
    for number in range(5):
        vacant = LocalSpillStore(folder / f"empty{number}", max_bytes=10**10)
        samples["empty root"] += await timed(vacant, 500)
        crowded = LocalSpillStore(filler.root, max_bytes=10**10)
        samples["during a sweep"] += await timed(crowded, 500)
        await until_idle()
        samples["between sweeps"] += await timed(crowded, 500)
        await filler.delete_session(saved.owner.session_id)
        await vacant.delete_session(saved.owner.session_id)
    base = samples["empty root"]
    return [
        [
            name,
            *(
                f"{of(times) * 1000:.2f} ms ({of(times) / of(base):.2f}x)"
                for of in (statistics.median, statistics.fmean)
            ),
        ]
        for name, times in samples.items()
    ]


async def until_idle() -> None:
    """Return once no thread of this process is working."""
    used = 0.0
    while time.process_time() - used > 0.01:
        used = time.process_time()
        await asyncio.sleep(0.2)


def through_pipe(folder: Path, opening: str, piece: str, closing: str) -> list[str]:
    command = [
        sys.executable,
        "-c",
        _MEASURE,
        sys.executable,
        "-m",
        "dsh.spill_cli",
        "pipe",
        "--store",
        str(folder),
    ]
    data = piece.encode() * (1_000_000 // len(piece.encode()) + 1)
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin is not None
        process.stdin.write(opening.encode())
        process.stdin.writelines([data] * (500_000_000 // len(data) + 1))
        peak = int(process.communicate(closing.encode())[0])
    seconds = time.perf_counter() - start
    shutil.rmtree(folder)
    return [f"{peak / MIB:.0f} MiB", f"{seconds:.1f} s"]


async def main(folder: Path) -> None:
    print_machine()
    scripts = ("ASCII", "CJK")
    print_table(
        ["text", "bare write", "save", "with head-tail", "extra memory", "stall"],
        [
            [f"{name} {script}", *await against_a_bare_write(folder, sample_log(size, script))]
            for name, size in SIZES.items()
            for script in scripts
        ],
    )
    print_table(
        ["16 KB, within the cap", "cost"], [[one, await within_the_cap(folder, one)] for one in scripts]
    )
    print_table(["a sync spill of 100 KB", "time", "against head-tail"], await from_sync_code(folder))
    if "--quick" in sys.argv[1:]:
        return
    inputs = {
        "log": ("", sample_log(1_000_000), "error: failed\n"),
        "one line": ("", "x", ""),
        "JSON": ("[", '{"id": 1, "tags": ["a", "b"]},', "{}]"),
        "JSON Lines": ("", '{"id": 1, "tags": ["a", "b"]}\n', ""),
        "CSV": ("id,name,note\n", '1,two,"three, four"\n', ""),
    }
    print_table(
        ["500 MB through `pipe`", "peak memory", "time"],
        ([name, *through_pipe(folder / "pipe", *parts)] for name, parts in inputs.items()),
    )
    print_table(
        [f"100 KB save beside {CROWD:,} artifacts", "median", "mean"], await in_a_crowded_root(folder)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
