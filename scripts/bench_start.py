"""Times the command's start beside a bare `python -c pass`, with bytecode cached.

Run it with `uv run python scripts/bench_start.py`. The commands run in turns, as real processes, and each
figure is a median of the time on the clock. It needs POSIX, for `true`.
"""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from typing import NamedTuple

from benchlib import print_machine, print_table, sample_log

_ROUNDS = 21
_TARGET = "4"


class Case(NamedTuple):
    command: list[str]
    stdin: bytes = b""
    target: str = ""


def cases() -> dict[str, Case]:
    def script(name: str) -> str:
        path = shutil.which(name, path=sysconfig.get_path("scripts"))
        return path or sys.exit(f"{name} is not installed; run this through `uv run`")

    spill = script("dsh-spill")
    log = sample_log(100_000).encode()
    notice = subprocess.check_output([spill, "pipe"], input=log).decode()
    locator = notice.rpartition("Full text: ")[2].splitlines()[0]
    return {
        "python -c pass": Case([sys.executable, "-c", "pass"]),
        "run -- true": Case([spill, "run", "--", "true"], target=_TARGET),
        "run --for x -- true": Case([spill, "run", "--for", "x", "--", "true"]),
        "pipe, 100 KB spilled": Case([spill, "pipe"], log),
        "grep, 100 KB": Case([spill, "grep", "cache", locator]),
        "ls": Case([spill, "ls"]),
    }


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(DSH_SPILL_STORE=f"{folder}/store", PYTHONPYCACHEPREFIX=f"{folder}/bytecode")
        every_case = cases()
        times: dict[str, list[float]] = {name: [] for name in every_case}
        # One round more, whose times are dropped, fills the bytecode cache.
        for _ in range(1 + _ROUNDS):
            for name, case in every_case.items():
                start = time.perf_counter()
                subprocess.run(case.command, input=case.stdin, capture_output=True, check=True)
                times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values[1:]) for name, values in times.items()}
    bare = medians["python -c pass"]
    print_table(
        ["command", "ms", "times bare Python", "target"],
        (
            [f"`{name}`", f"{seconds * 1000:.0f}", f"{seconds / bare:.1f}", every_case[name].target]
            for name, seconds in medians.items()
        ),
    )


if __name__ == "__main__":
    main()
