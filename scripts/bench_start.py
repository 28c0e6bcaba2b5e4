"""Times the command's start beside a bare `python -c pass`, with bytecode cached.

Run it with `uv run python scripts/bench_start.py`. The commands run in turns, as real processes, and each
figure is a median of the time on the clock. It needs POSIX, for `true`.
"""

import json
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


def cases(folder: str) -> dict[str, Case]:
    def script(name: str) -> str:
        path = shutil.which(name, path=sysconfig.get_path("scripts"))
        return path or sys.exit(f"{name} is not installed; run this through `uv run`")

    spill = script("dsh-spill")
    log = sample_log(100_000).encode()
    notice = subprocess.check_output([spill, "pipe"], input=log).decode()
    locator = notice.rpartition("Full text: ")[2].splitlines()[0]
    prefix, hook = script("dsh-spill-shell"), [spill, "hook", "claude-code"]
    shell_line = f"true && eval 'true' < /dev/null && pwd -P >| {folder}/claude-0000-cwd"

    def event(tool: str, text: bytes) -> bytes:
        result = {"tool_input": {"command": "make"}, "tool_response": {"stdout": text.decode(), "stderr": ""}}
        return json.dumps({"hook_event_name": "PostToolUse", "tool_name": tool, **result}).encode()

    return {
        "python -c pass": Case([sys.executable, "-c", "pass"]),
        "run -- true": Case([spill, "run", "--", "true"], target=_TARGET),
        "hook, result fits": Case(hook, event("Bash", log[:8000]), _TARGET),
        "hook, 100 KB not ours": Case(hook, event("Read", log), _TARGET),
        "dsh-spill-shell, output fits": Case([prefix, shell_line], target=_TARGET),
        "dsh-spill-shell, not ours": Case([prefix, "true"], target=_TARGET),
        "hook, 100 KB spilled": Case(hook, event("Bash", log)),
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
        os.environ.update(SHELL="bash", CLAUDE_CONFIG_DIR=folder)
        every_case = cases(folder)
        times: dict[str, list[float]] = {name: [] for name in every_case}
        # One round more, whose times are dropped, fills the bytecode cache.
        for _ in range(1 + _ROUNDS):
            for name, case in every_case.items():
                # Output goes to a new file, as in a coding agent's shell tool.
                with open(f"{folder}/output", "wb") as output:
                    start = time.perf_counter()
                    subprocess.run(case.command, input=case.stdin, stdout=output, stderr=output, check=True)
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
