"""The tools that a client is shown: the server's own, and the read-back tools under names that are free.

The server's list arrives in pages. Each page loses its output schemas, and the last gains our tools.
"""

import json
from typing import Any

from dsh.spill import SessionId, SpillError, SpillReader
from dsh.spill_agents import SpillTools
from dsh.spill_agents.mcp._json import Json, dump_json
from dsh.spill_policy import SpillPolicy


def is_for_model(meta: object) -> bool:
    """Tell from a tool's `_meta` whether a model may call it. If not, only an MCP App's code does."""
    match meta:
        case {"ui": {"visibility": [*callers]}}:
            return "model" in callers
    return True


class ToolList:
    """Rewrites one server's `tools/list`, and answers calls to the read-back tools that it adds.

    Args:
        policy: What to spill, and where. Its store must be a `SpillReader`.
        prefix: Starts the read-back tools' names. If the server has one of them, `spill_` becomes `spill2_`.
    """

    def __init__(self, policy: SpillPolicy, *, prefix: str = "spill_") -> None:
        self._stem = prefix.removesuffix("_")
        self._number = 1
        self._for_model: dict[str, bool] = {}
        """For each of the server's tools, whether a model may call it."""
        self.policy: SpillPolicy = policy.with_default_hint(lambda ref: self._tools.hint(ref))
        """The policy to bound results with. Its notices name the read-back tools as they are listed."""
        self.complete: bool = False
        """Whether the server's list has been seen to its end."""
        self._tools = self._tools_under(prefix)

    def rewrite(self, page: dict[str, Any]) -> dict[str, Any]:
        """Note the tools in a `result` of the server's `tools/list`, and return the client's version."""
        if not isinstance(page.get("tools"), list):
            return page
        tools = [self._rewrite_tool(tool) for tool in page["tools"]]
        while any(tool.name in self._for_model for tool in self._tools.definitions):
            self._number += 1
            self._tools = self._tools_under(f"{self._stem}{self._number}_")
        # Ours go on the last page, because only then is every name of the server's known.
        # Any string is a cursor, even an empty one.
        if page.get("nextCursor") is None:
            self.complete = True
            tools += self._read_back_tools()
        return page if tools == page["tools"] else page | {"tools": tools}

    def is_bounded(self, name: str) -> bool:
        """Tell whether a tool's results are to be bounded: it is neither skipped nor only for an MCP App."""
        return self._for_model.get(name, True) and name not in self.policy.skip_tools

    def may_own(self, name: str) -> bool:
        """Tell whether `name` is a read-back tool's, or could prove to be once the list is complete."""
        if not name.startswith(self._stem):
            return False
        return not self.complete or any(tool.name == name for tool in self._tools.definitions)

    async def call(self, name: str, arguments: object, *, session: SessionId | None = None) -> dict[str, Any]:
        """Run a read-back tool, and return its `result`. A mistake by the model is a tool error."""
        # The tools take Python's own numbers.
        plain = json.loads(dump_json(arguments)) if isinstance(arguments, dict) else {}
        try:
            text, failed = await self._tools.call(name, plain, session=session), False
        except SpillError as error:
            text, failed = str(error), True
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def _rewrite_tool(self, tool: Any) -> Any:
        if not isinstance(tool, dict) or not isinstance(name := tool.get("name"), str):
            return tool
        self._for_model[name] = is_for_model(tool.get("_meta"))
        if not self.is_bounded(name):
            return tool
        # A client rejects a result that breaks the schema, as one without its structured value does.
        return {field: value for field, value in tool.items() if field != "outputSchema"}

    def _read_back_tools(self) -> list[Json]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters,
                "annotations": {"readOnlyHint": True, "openWorldHint": False},
            }
            for tool in self._tools.definitions
        ]

    def _tools_under(self, prefix: str) -> SpillTools:
        store = self.policy.store
        if not isinstance(store, SpillReader):
            raise TypeError(f"the policy's store must be a SpillReader, which {type(store).__name__} is not")
        return SpillTools(store, max_bytes=self.policy.max_inline_bytes, prefix=prefix, policy=self.policy)
