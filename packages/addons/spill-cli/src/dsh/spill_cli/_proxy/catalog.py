"""The tools that the client is shown: the server's, and the read-back tools under names that are free."""

import json
from collections.abc import Collection

from dsh.spill import SessionId, SpillError, SpillReader, SpillRef
from dsh.spill_agents import SpillTools
from dsh.spill_cli._proxy.wire import Json, dumps, member, stateless_meta, string


class Catalog:
    """Amends the server's tool list and answers calls to the tools that it adds."""

    def __init__(
        self, store: SpillReader, *, max_bytes: int, prefix: str, skip_tools: Collection[str]
    ) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._skip_tools = skip_tools
        self._stem = prefix.removesuffix("_")
        self._number = 1
        self._server_names: set[str] = set()
        self._tools = SpillTools(store, max_bytes=max_bytes, prefix=prefix)
        self.complete = False
        """Whether the server's list has been seen to its end."""

    def hint(self, ref: SpillRef) -> str:
        return self._tools.hint(ref)

    def may_own(self, name: str) -> bool:
        """Tell whether `name` is a read-back tool's, or could prove to be once the list is complete."""
        if not name.startswith(self._stem):
            return False
        return not self.complete or any(tool.name == name for tool in self._tools.definitions)

    def learn(self, page: Json) -> None:
        """Note the names on a page of the server's list, and step aside from any clash."""
        self._server_names.update(string(tool, "name") for tool in _tools_on(page))
        while any(tool.name in self._server_names for tool in self._tools.definitions):
            self._number += 1
            prefix = f"{self._stem}{self._number}_"
            self._tools = SpillTools(self._store, max_bytes=self._max_bytes, prefix=prefix)
        self.complete |= not page.get("nextCursor")

    def amend(self, page: Json) -> bool:
        """Turn a page of the server's list into the client's, in place, and tell whether it changed."""
        if not isinstance(page.get("tools"), list):
            return False
        self.learn(page)
        changed = False
        for tool in _tools_on(page):
            # A client rejects a result that breaks the schema, as one without its structured value does.
            if "outputSchema" in tool and string(tool, "name") not in self._skip_tools:
                del tool["outputSchema"]
                changed = True
        if page.get("nextCursor"):
            return changed
        # They go on the last page, because only then is every name of the server's known.
        page["tools"] += [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters,
                "annotations": {"readOnlyHint": True, "openWorldHint": False},
            }
            for tool in self._tools.definitions
        ]
        return True

    async def answer(self, request: Json, session: SessionId) -> Json:
        """Return the reply to a call of a read-back tool."""
        params = member(request, "params")
        # The tools take Python's own numbers.
        arguments = json.loads(dumps(member(params, "arguments")))
        failed = False
        try:
            text = await self._tools.call(params["name"], arguments, session=session)
        except SpillError as error:
            text, failed = str(error), True
        result: Json = {"content": [{"type": "text", "text": text}], "isError": failed}
        if stateless_meta(request):
            result["resultType"] = "complete"
        return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def _tools_on(page: Json) -> list[Json]:
    tools = page.get("tools")
    return [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
