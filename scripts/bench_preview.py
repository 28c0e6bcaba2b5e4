"""What the auto preview costs: time beside a bare write, memory, and the event loop's longest stall.

    uv run python scripts/bench_preview.py [--quick]

Each text goes through `SpillPolicy.bound_text` with a real `LocalSpillStore` and the default cap, so
the time includes the save. The bare write encodes the same text and writes it to a new file in the same
folder. The two run in turns and the medians are compared. Memory is what Python allocates beyond the
text, by tracemalloc, in a separate run. Every log but the clean ones has one failure in its middle, and
the run stops if the preview does not show it. `--quick` leaves out the larger size.
"""

import argparse
import asyncio
import json
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchlib import CALL, longest_stall_ms, median_seconds, peak_mib, print_machine, print_table, sample_log
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

MB = 1_000_000
FAILURE = "error: linker command failed"


def repeat(line: Callable[[int], str], size: int) -> str:
    lines: list[str] = []
    while size > 0:
        lines.append(line(len(lines)))
        size -= len(lines[-1].encode())
    return "".join(lines)


def word(number: int) -> str:
    """Return letters that differ for each number, so that no two lines have one shape."""
    return str(number).translate(str.maketrans("0123456789", "aeioulmnst"))


def failing(text: str) -> str:
    middle = text.find("\n", len(text) // 2) + 1 or len(text) // 2
    return f"{text[:middle]} {FAILURE}\n{text[middle:]}"


def record(number: int) -> str:
    fields = {
        "id": number,
        "level": "info",
        "user": {"name": word(number)},
        "took": random.Random(number % 99).random(),
    }
    return json.dumps(fields)


LOGS: dict[str, Callable[[int], str]] = {
    "clean log": sample_log,
    "clean log, CJK": lambda size: sample_log(size, "CJK"),
    "log": lambda size: failing(sample_log(size)),
    "build log": lambda size: failing(
        repeat(
            lambda n: (
                f"[{n % 99}%] Building CXX object lib/Kernel/CMakeFiles/{word(n)}.dir/parse_default.cpp.o\n"
            ),
            size,
        )
    ),
    "coloured log": lambda size: failing(
        repeat(
            lambda n: f"\x1b[32m\x1b[1m   Compiling\x1b[0m {word(n)} v0.{n % 40}.1 \x1b[2m(lib)\x1b[0m\n",
            size,
        )
    ),
    "progress bars": lambda size: failing(
        repeat(lambda n: f"\r\x1b[2K{n % 1000 / 10}% [{'#' * (n % 40):40}]" + "\n" * (n % 1000 == 999), size)
    ),
    "error words in names": lambda size: failing(
        repeat(lambda n: f"tests/test_errors.py::test_{word(n)}_fails_with_exception PASSED\n", size)
    ),
    "one error, repeated": lambda size: failing(
        repeat(lambda n: f"12:00:{n % 60:02} ERROR request {n} failed: connection refused\n", size)
    ),
    "warnings, all different": lambda size: failing(
        repeat(lambda n: f"src/{word(n)}.c:{n % 900}:5: warning: unused variable '{word(n * 7)}'\n", size)
    ),
    "short lines": lambda size: failing(repeat(lambda n: f"ok {n}\n", size)),
    "one line": lambda size: failing(sample_log(size).replace("\n", " ")),
    "JSON Lines": lambda size: repeat(lambda n: record(n) + "\n", size),
}
OTHERS: dict[str, Callable[[int], str]] = {
    "JSON": lambda size: "[" + repeat(lambda n: record(n) + ",", size) + "null]",
    "JSON of numbers": lambda size: "[" + repeat(lambda n: f"{n % 97},", size) + "0]",
    "CSV": lambda size: (
        "id,name,note\n" + repeat(lambda n: f'{n},{word(n)},"seen, and filed under {n % 97}"\n', size)
    ),
    "diff": lambda size: repeat(
        lambda n: (
            f"--- a/{n}.py\n+++ b/{n}.py\n@@ -1,20 +1,20 @@\n"
            + "-value = old(first)\n+value = new(first)\n" * 20
        ),
        size,
    ),
    "source code": lambda size: repeat(lambda n: f"def {word(n)}(error):\n    raise error\n", size),
}


async def measure(text: str, folder: Path) -> list[str]:
    policy = SpillPolicy(LocalSpillStore(folder / "store"))

    async def spill() -> None:
        replacement = await policy.bound_text(CALL, text)
        if expects_failure and FAILURE not in replacement:
            raise SystemExit(f"the preview misses the failure:\n{replacement}")

    async def write() -> None:
        await asyncio.to_thread(lambda: (folder / "bare").write_bytes(text.encode()))

    def clean() -> None:
        (folder / "bare").unlink(missing_ok=True)
        shutil.rmtree(folder / "store", ignore_errors=True)

    expects_failure = FAILURE in text
    seconds = await median_seconds({"write": write, "spill": spill}, 5, clean)
    stall, memory = await longest_stall_ms(spill), await peak_mib(spill)
    clean()
    ratio = seconds["spill"] / seconds["write"]
    times = [f"{seconds[name] * 1000:.0f}" for name in ("write", "spill")]
    return [*times, f"{ratio:.1f}", f"{memory:.1f}", f"{stall:.0f}"]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        for texts, sizes in ((LOGS, (10, 100)), (OTHERS, (3, 30))):
            rows = [
                [name, f"{size} MB", *await measure(make(size * MB), Path(folder))]
                for name, make in texts.items()
                for size in sizes[: 1 if quick else 2]
            ]
            header = ("text", "size", "bare write (ms)", "spill (ms)", "ratio", "memory (MiB)", "stall (ms)")
            print_table(header, rows)


if __name__ == "__main__":
    asyncio.run(main())
