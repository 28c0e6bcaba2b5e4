"""The read-back tools."""

import asyncio
import importlib.util
import inspect
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import re2

from dsh.spill import (
    SessionId,
    SpillError,
    SpillInfo,
    SpillLocator,
    SpillNotFoundError,
    SpillReader,
    SpillRef,
)
from dsh.spill_agents._definitions import ToolDefinition, define, parse
from dsh.spill_policy.text import clip_head, decode, split_lines


class SpillTools:
    """Searches, reads and queries a store's artifacts for a model."""

    def __init__(
        self,
        store: SpillReader,
        *,
        max_bytes: int = 16_384,
        authorize: Callable[[SessionId | None, SpillInfo], bool | Awaitable[bool]] | None = None,
        prefix: str = "spill_",
    ) -> None:
        if not isinstance(store, SpillReader):
            raise TypeError(f"store must be a SpillReader, which {type(store).__name__} is not")
        self._store, self._max_bytes, self._authorize, self._prefix = store, max_bytes, authorize, prefix
        self._definitions = define(prefix, query=importlib.util.find_spec("jq") is not None)

    @property
    def definitions(self) -> tuple[ToolDefinition, ...]:
        return self._definitions

    def hint(self, ref: SpillRef) -> str:
        p = self._prefix
        query = f", or for JSON {p}query" if len(self._definitions) == 3 else ""
        return f"Search it with {p}grep; then use {p}read{query}."

    async def read(self, locator: str, *, session: SessionId | None = None, **options: Any) -> str:
        return await self.call(self._prefix + "read", {"locator": locator, **options}, session=session)

    async def grep(
        self, locator: str, pattern: str, *, session: SessionId | None = None, **options: Any
    ) -> str:
        arguments = {"locator": locator, "pattern": pattern, **options}
        return await self.call(self._prefix + "grep", arguments, session=session)

    async def query(self, locator: str, filter: str, *, session: SessionId | None = None) -> str:
        return await self.call(
            self._prefix + "query", {"locator": locator, "filter": filter}, session=session
        )

    def call_sync(self, name: str, arguments: Mapping[str, Any], *, session: SessionId | None = None) -> str:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, self.call(name, arguments, session=session)).result()

    async def call(self, name: str, arguments: Mapping[str, Any], *, session: SessionId | None = None) -> str:
        if name not in [tool.name for tool in self._definitions]:
            raise SpillError("There is no such tool.")
        tool = name.removeprefix(self._prefix)
        given = parse(tool, arguments)
        locator = SpillLocator(given["locator"].strip().strip("\"'`"))
        info = await self._store.describe(locator)
        if self._authorize is not None:
            allowed = self._authorize(session, info)
            if not (await allowed if inspect.isawaitable(allowed) else allowed):
                raise SpillNotFoundError.gone()
        data = await self._store.read_range(locator, 0, info.bytes)
        rows = [b"%d:%s" % row for row in enumerate(split_lines(data), 1)]
        if tool == "query":
            import jq

            try:
                rows = [jq.compile(given["filter"]).input_text(decode(data)).text().encode()]
            except ValueError as error:
                raise SpillError(str(error)[:300]) from None
        elif tool == "grep":
            options = re2.Options()
            options.literal = given.get("literal", False)
            options.case_sensitive = not given.get("ignore_case")
            options.log_errors = False
            try:
                pattern = re2.compile(given["pattern"].encode(), options)
            except re2.error:
                raise SpillError("Bad pattern. Send RE2 syntax, or literal=true.") from None
            rows = [row for row in rows if pattern.search(row.partition(b":")[2])]
        elif given.get("tail"):
            rows = rows[-given["tail"] :]
        else:
            rows = rows[given.get("line", 1) - 1 :][: given.get("count", 200)]
        return decode(clip_head(b"\n".join(rows), self._max_bytes))
