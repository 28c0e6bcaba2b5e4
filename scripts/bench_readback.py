"""Times reading and searching a spilled log, beside three agent frameworks' own readers and ripgrep.

Run it with `uv run --group peers python scripts/bench_readback.py`. It needs `rg` on the PATH.

Each product saves the same seeded log, with ten failures in it, in its own local store. Its read-back
function is then called directly, with no model or agent loop, and its answer is checked once. The files are
in the page cache. A time is a median over rounds in which the products take turns. ripgrep's includes
starting its process, as does deepagents' search, which runs ripgrep.

A first read, a tail and a search get a new `SpillTools` each time, so nothing is cached. The peers keep no
index, so their later reads cost what their first does. deepagents and strands-agents have no tail, so they
are told the line numbers. Only strands-agents takes a regular expression. Its reader is
`ContextOffloader`'s, which is deprecated, but whose successor runs the same search code.

`bench_search.py` measures counts, tallies, `find` and memory.
"""

import asyncio
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from deepagents.backends import FilesystemBackend
from pydantic_ai import RunContext, RunUsage
from pydantic_ai.models.test import TestModel
from pydantic_ai_harness.tool_output_limits import LocalFileOverflowStore, ToolOutputLimits
from strands import Agent, ToolContext
from strands.models import Model
from strands.vended_plugins.context_offloader import ContextOffloader, FileStorage

from bench_search import LITERAL, failing_log
from benchlib import (
    SIZES,
    Action,
    median_seconds,
    print_machine,
    print_table,
    request,
)
from dsh.spill_agents import SpillTools
from dsh.spill_local import LocalSpillStore

OURS, RIPGREP = "dsh-spill", "ripgrep"
PEERS = ("deepagents", "pydantic-ai-harness", "strands-agents")
CASE_BLIND = "error|fail(ed|ure)"
COUNT = 200
# Room for 200 lines, which the peers also return whole.
MAX_BYTES = 32_768

Cases = dict[str, tuple[str, dict[str, Action]]]
"""By name: a text that a right answer holds, and each product's way to get it."""


class SilentModel(Model):
    """Stands in for Strands' default model, which is a cloud client. It is never called."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    update_config = structured_output = stream = _refuse

    def get_config(self) -> dict[str, Any]:
        return {}


async def save(store: LocalSpillStore, text: str) -> str:
    return (await store.save_text(request(text))).locator


def as_action(function: Any, *args: object, **kwargs: object) -> Action:
    """Call a blocking function in place, which spares it the cost of a thread."""

    async def action() -> object:
        return function(*args, **kwargs)

    return action


async def cases(folder: Path, lines: list[str]) -> Cases:
    text = "\n".join(lines) + "\n"
    deep, last = len(lines) * 9 // 10 - COUNT // 2, len(lines) - COUNT + 1
    deepagents, harness, strands = PEERS

    store = LocalSpillStore(folder / "ours")
    locator = await save(store, text)
    # Built ahead, like the peers' tools: one for each call that must find nothing cached.
    fresh = [SpillTools(store, max_bytes=MAX_BYTES) for _ in range(100)].pop
    warm = fresh()

    backend = FilesystemBackend(folder / "deepagents", max_file_size_mb=1000)
    backend.write("/results/log.txt", text)

    overflow = LocalFileOverflowStore(base_dir=folder / "harness")
    handle = await overflow.write("log", text.encode())
    toolset: Any = ToolOutputLimits(store=overflow).get_toolset()
    run = RunContext(deps=None, model=TestModel(), usage=RunUsage())
    harness_read = partial(toolset.tools["read_tool_result"].function, run, handle, limit=COUNT)
    harness_grep = partial(toolset.tools["grep_tool_result"].function, run, handle)

    storage = FileStorage(str(folder / "strands"))
    reference = await storage.store("log", text.encode())
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        offloader = ContextOffloader(storage, max_result_tokens=MAX_BYTES // 4)
    agent = Agent(model=SilentModel(), plugins=[offloader])
    context = ToolContext({"toolUseId": "c1", "name": "retrieve", "input": {}}, agent, {})
    tool: Any = offloader.retrieve_offloaded_content
    retrieve = partial(tool, reference, context)

    def peers_read(line: int) -> dict[str, Action]:
        return {
            deepagents: as_action(backend.read, "/results/log.txt", line - 1, COUNT),
            harness: partial(harness_read, offset=line - 1),
            strands: partial(retrieve, line_range={"start": line, "end": line + COUNT - 1}),
        }

    def ripgrep(*arguments: str) -> Action:
        command = ["rg", "--no-config", "-n", "-C2", *arguments, locator]
        return as_action(subprocess.check_output, command, text=True)

    return {
        "200 lines at 90%, first read": (
            lines[deep + COUNT - 2],
            {OURS: lambda: fresh().read(locator, line=deep), **peers_read(deep)},
        ),
        "200 lines at 90%, later reads": (
            lines[deep + COUNT - 2],
            {OURS: lambda: warm.read(locator, line=deep), **peers_read(deep)},
        ),
        "last 200 lines, first read": (
            lines[last - 1],
            {
                OURS: lambda: fresh().read(locator, tail=COUNT),
                **peers_read(last),
                harness: partial(harness_read, from_end=True),
            },
        ),
        "literal search": (
            f"step 9: {LITERAL}",
            {
                OURS: lambda: fresh().grep(locator, LITERAL, literal=True),
                deepagents: as_action(backend.grep, LITERAL, "/results"),
                harness: partial(harness_grep, LITERAL),
                strands: partial(retrieve, pattern=LITERAL, context_lines=2),
                RIPGREP: ripgrep("-F", LITERAL),
            },
        ),
        f"case-blind `{CASE_BLIND}`".replace("|", "\\|"): (
            f"step 9: {LITERAL}",
            {
                OURS: lambda: fresh().grep(locator, CASE_BLIND, ignore_case=True),
                strands: partial(retrieve, pattern="(?i)" + CASE_BLIND, context_lines=2),
                RIPGREP: ripgrep("-i", CASE_BLIND),
            },
        ),
    }


async def time_case(expected: str, actions: Mapping[str, Action], rounds: int) -> list[str]:
    for product, action in actions.items():
        if expected not in str(await action()):
            raise AssertionError(f"{product} did not return {expected!r}")
    seconds = await median_seconds(actions, rounds)
    best_peer = min(seconds[peer] for peer in PEERS if peer in seconds)
    return [
        *(f"{seconds[name] * 1000:.2f}" if name in seconds else "" for name in (OURS, *PEERS, RIPGREP)),
        f"{best_peer / seconds[OURS]:.1f}",
        f"{seconds[OURS] / seconds[RIPGREP]:.2f}" if RIPGREP in seconds else "",
    ]


async def main() -> None:
    print_machine()
    rows = []
    for label, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            for name, (expected, actions) in (await cases(Path(folder), failing_log(size))).items():
                rows.append([label, name, *await time_case(expected, actions, 15 if size < 10**8 else 5)])
    times = [f"{name} (ms)" for name in (OURS, *PEERS, RIPGREP)]
    print_table(["size", "task", *times, "best peer / ours", "ours / ripgrep"], rows)


if __name__ == "__main__":
    asyncio.run(main())
