"""`SpillTools`: checks a model's call, opens the artifact if the caller may read it, and runs the tool."""

import inspect
import logging
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, aclosing
from io import BytesIO
from typing import Any, Literal

from dsh.spill import (
    SessionId,
    SpillError,
    SpillInfo,
    SpillLocator,
    SpillNotFoundError,
    SpillReader,
    SpillRef,
)
from dsh.spill.bridge import run_blocking, run_sync
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import Artifact, Entry, IndexCache
from dsh.spill_agents._readback.budget import Budget
from dsh.spill_agents._readback.definitions import TOOLS, Tool, ToolDefinition
from dsh.spill_agents._readback.page import Answer, Limits, Page, size_of
from dsh.spill_agents._readback.query.run import has_jq
from dsh.spill_policy import SpillPolicy

logger = logging.getLogger("dsh.spill_agents")

# The arguments that say where a page starts. The next call repeats all the others.
_PLACE = ("line", "tail", "byte", "skip")
# What a model copies along with a locator.
_WRAPPING = " \t\r\n\"'`\u2018\u2019\u201c\u201d<>[](),."


class SpillTools:
    """Lets a model search, read and query a store's artifacts. Threads and event loops can share one.

    Every answer fits `max_bytes` and, if there is more, ends with the next call. A mistake by the model
    raises a `SpillError` whose message says what to send; hand it to the model as a tool error.

    Args:
        store: Any `SpillReader`.
        max_bytes: The cap on an answer, in UTF-8 bytes. At least 1,024.
        authorize: Tells whether a caller's session may read an artifact. It may be async, and is asked at
            every call. A denial looks like absence. By default, whoever has a locator may read it.
        prefix: Starts each tool's name.
        max_seconds: How long a search or a query may run.
        max_query_memory: The most memory that a query may use, in bytes.
        max_query_bytes: The size of the largest artifact that may be queried.
        format_call: Writes the next call, given a tool's name and arguments, for a host that offers the
            tools in another form, such as shell commands.
        policy: Answers also keep to this policy's byte cap, token cap and `max_turn_bytes`.
    """

    def __init__(
        self,
        store: SpillReader,
        *,
        max_bytes: int = 16_384,
        authorize: Callable[[SessionId | None, SpillInfo], bool | Awaitable[bool]] | None = None,
        prefix: str = "spill_",
        max_seconds: float = 10.0,
        max_query_memory: int = 2 * 2**30,
        max_query_bytes: int = 128 * 2**20,
        format_call: Callable[[str, Mapping[str, str | int | bool]], str] | None = None,
        policy: SpillPolicy | None = None,
    ) -> None:
        if not isinstance(store, SpillReader):
            raise TypeError(f"store must be a SpillReader, which {type(store).__name__} is not")
        for name, size, least in (
            ("max_bytes", max_bytes, 1024),
            ("max_query_memory", max_query_memory, 64 * 2**20),
            ("max_query_bytes", max_query_bytes, 1),
        ):
            if not isinstance(size, int) or size < least:
                raise ValueError(f"{name} must be a whole number of bytes, at least {least}, not {size!r}")
        if not 0 < max_seconds < math.inf:
            raise ValueError(f"max_seconds must be a positive number, not {max_seconds}")
        if not re.fullmatch(r"[A-Za-z0-9_.-]{0,59}", prefix):
            raise ValueError(f"prefix must be up to 59 letters, digits, dots, dashes or _, not {prefix!r}")
        if "." in prefix:
            logger.warning("most model APIs reject a tool name with a dot; use _ or - in prefix %r", prefix)
        for name, function in (("authorize", authorize), ("format_call", format_call)):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be a function, not {type(function).__name__}")
        if not isinstance(policy, SpillPolicy | None):
            raise TypeError(f"policy must be a SpillPolicy, not {type(policy).__name__}")
        self._store = store
        self._budget = Budget(max_bytes, policy)
        self._authorize = authorize
        self._prefix = prefix
        self._limits = Limits(max_seconds, max_query_memory, max_query_bytes)
        self._format_call = format_call or wording.tool_call
        self._can_query = has_jq()
        self._tools = {prefix + tool.name: tool for tool in TOOLS if self._can_query or tool.name != "query"}
        self._definitions = tuple(tool.define(prefix) for tool in self._tools.values())
        self._indexes = IndexCache()

    @property
    def definitions(self) -> tuple[ToolDefinition, ...]:
        """The tools to offer a model, search first. Without the `jq` extra there is no query tool."""
        return self._definitions

    def hint(self, ref: SpillRef) -> str:
        """Return advice that names these tools, for `SpillPolicy(hint=tools.hint)`."""
        return wording.hint(self._prefix, query=self._can_query and ref.bytes <= self._limits.query_bytes)

    async def grep(
        self,
        locator: str,
        pattern: str,
        *,
        ignore_case: bool = False,
        literal: bool = False,
        context: int = 2,
        byte: int | None = None,
        invert: bool = False,
        output: Literal["lines", "count", "tally"] = "lines",
        skip: int = 0,
        session: SessionId | None = None,
    ) -> str:
        """Return the lines from offset `byte` on that match an RE2 pattern, with `context` lines around.

        `invert` takes the lines that do not match, without context. `output="count"` gives the number of
        lines. `"tally"` counts each distinct match, or its first group, most frequent first. `skip` leaves
        out that many rows of a tally.
        """
        options: dict[str, object] = {
            "ignore_case": ignore_case,
            "literal": literal,
            "context": context,
            "byte": byte,
        }
        options |= {"invert": invert, "output": output, "skip": skip}
        return await self.call(
            self._prefix + "grep", {"locator": locator, "pattern": pattern, **options}, session=session
        )

    async def read(
        self,
        locator: str,
        *,
        line: int = 1,
        count: int = 200,
        tail: int | None = None,
        byte: int | None = None,
        session: SessionId | None = None,
    ) -> str:
        """Return `count` numbered lines from `line` or from offset `byte`, or else the last `tail` lines.

        With both `tail` and `byte`, the lines are the last before that offset.
        """
        arguments = {"locator": locator, "line": line, "count": count, "tail": tail, "byte": byte}
        return await self.call(self._prefix + "read", arguments, session=session)

    async def query(
        self,
        locator: str,
        filter: str,
        *,
        slurp: bool = False,
        byte: int | None = None,
        session: SessionId | None = None,
    ) -> str:
        """Return a jq filter's results as lines of JSON, from offset `byte` of that text on.

        The filter runs on each JSON or YAML value, each row of a table, or each line of other text. With
        `slurp` it runs on an array of them all.
        """
        arguments = {"locator": locator, "filter": filter, "slurp": slurp, "byte": byte}
        return await self.call(self._prefix + "query", arguments, session=session)

    async def find(
        self, locator: str, question: str, *, skip: int = 0, session: SessionId | None = None
    ) -> str:
        """Return about 4 KB of the passages that best match a question, less the first `skip`."""
        arguments = {"locator": locator, "question": question, "skip": skip}
        return await self.call(self._prefix + "find", arguments, session=session)

    async def load(self, locator: str, *, session: SessionId | None = None) -> bytes:
        """Return all of an artifact's bytes, for a program. No cap applies, and no model is offered this."""
        async with AsyncExitStack() as cleanup:
            artifact, whole = await self._open(locator, session, cleanup), BytesIO()
            async with aclosing(artifact.blocks(0, artifact.size)) as blocks:
                async for _, data in blocks:
                    whole.write(data)
            await artifact.confirm()
            return whole.getvalue()

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        session: SessionId | None = None,
        batch_size: int = 1,
    ) -> str:
        """Run a tool with the arguments that a model sent.

        `session` is the caller, as the host knows it. `batch_size` is the number of tool calls in the model's
        turn, which share the policy's `max_turn_bytes`.
        """
        return (await self.answer(name, arguments, session=session, batch_size=batch_size)).text

    def call_sync(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        session: SessionId | None = None,
        batch_size: int = 1,
    ) -> str:
        """Do `call` from any thread, with or without a running event loop."""
        return run_sync(self.call(name, arguments, session=session, batch_size=batch_size))

    async def answer(
        self,
        name: str,
        arguments: Mapping[str, Any],
        *,
        session: SessionId | None = None,
        batch_size: int = 1,
    ) -> Answer:
        """Do `call`, and return the outcome with the text."""
        if not isinstance(batch_size, int) or batch_size < 1:
            raise ValueError(f"batch_size must be a whole number, at least 1, not {batch_size!r}")
        if name not in self._tools:
            raise SpillError(
                wording.NO_JQ if name == self._prefix + "query" else wording.no_such_tool(self._tools)
            )
        tool = self._tools[name]
        given = tool.parse(arguments)
        async with AsyncExitStack() as cleanup:
            artifact = await self._open(given.pop("locator"), session, cleanup)
            return await self._run(tool, artifact, given, batch_size)

    async def _run(self, tool: Tool, artifact: Artifact, given: dict[str, Any], batch_size: int) -> Answer:
        kept = {
            key: value
            for key, value in given.items()
            if key not in _PLACE and value != tool.arguments[key].default
        }
        budget, cap = self._budget, self._budget.cap(batch_size)
        kept = {"locator": artifact.locator, **kept}
        page = Page(
            cap, self._limits, self._format_call, self._prefix + tool.name, kept, shared=cap < budget.cap(1)
        )
        try:
            while not budget.fits((answer := await tool.run(artifact, page, **given)).text, batch_size):
                page.shrink(size_of(answer.text), await run_blocking(budget.excess, answer.text, batch_size))
        except SpillError:
            await artifact.confirm()
            raise
        await artifact.confirm()
        return answer

    async def _open(self, sent: str, session: SessionId | None, cleanup: AsyncExitStack) -> Artifact:
        # A locator is opaque and may itself end in a dot or a bracket, so it is first tried as it came.
        locator = SpillLocator(sent)
        try:
            entry = await self._entry(locator)
        except SpillNotFoundError:
            locator = SpillLocator(sent.strip(_WRAPPING).removeprefix("Full text:").strip(_WRAPPING))
            if locator == sent:
                raise
            entry = await self._entry(locator)
        if self._authorize is not None:
            allowed = self._authorize(session, entry.info)
            if not (await allowed if inspect.isawaitable(allowed) else allowed):
                raise SpillNotFoundError.gone()
        return Artifact(self._store, locator, entry, cleanup)

    async def _entry(self, locator: SpillLocator) -> Entry:
        return self._indexes.get(locator) or self._indexes.add(locator, await self._store.describe(locator))
