"""What the four framework adapters share: the session, the read-back tools and the call to the policy."""

import copy
import logging
import uuid
from collections.abc import Awaitable, Callable, Collection
from typing import Generic, TypeAlias, TypeVar

from dsh.spill import CallId, SessionId, SpillError, SpillInfo, SpillLocator, SpillReader, SpillRef
from dsh.spill_agents import SpillTools, ToolDefinition
from dsh.spill_agents._adapter_output import Bounding, Shape
from dsh.spill_policy import SpillPolicy, ToolCall

logger = logging.getLogger("dsh.spill_agents")

Authorize: TypeAlias = Callable[[SessionId | None, SpillInfo], bool | Awaitable[bool]]

_Context = TypeVar("_Context")
_Output = TypeVar("_Output")


def missing_extra(extra: str, error: ImportError) -> ImportError:
    return ImportError(f"this adapter needs the extra dsh-spill-agents[{extra}]: {error}", name=error.name)


class Adapter(Generic[_Context]):
    """The part of an adapter that knows no framework. `_Context` is what a `session_id` function gets."""

    def __init__(
        self,
        policy: SpillPolicy,
        session_id: str | Callable[[_Context], str | None] | None,
        authorize: Authorize | None,
        prefix: str,
    ) -> None:
        if not isinstance(policy, SpillPolicy):
            raise TypeError(f"policy must be a SpillPolicy(store), not a {type(policy).__name__}")
        if not (session_id is None or isinstance(session_id, str) or callable(session_id)):
            raise TypeError(f"session_id must be a string or a function, not {type(session_id).__name__}")
        self.tools = SpillTools(
            _CurrentStore(policy), max_bytes=policy.max_inline_bytes, authorize=authorize, prefix=prefix
        )
        self._may_read = policy.store is None or isinstance(policy.store, SpillReader)
        self._policy = policy.with_default_hint(self._hint)
        self._session_id = session_id
        self._made_up_id = uuid.uuid4().hex

    def definitions(self, taken: Collection[str] = ()) -> list[ToolDefinition]:
        """Return the tools to register, in copies that a framework may edit. Names in `taken` are left."""
        definitions = self.tools.definitions if self._may_read else ()
        if clashes := [tool.name for tool in definitions if tool.name in taken]:
            warn_of_clash(clashes)
        return [copy.deepcopy(tool) for tool in definitions if tool.name not in taken]

    @property
    def readable(self) -> bool:
        """Whether to offer the tools now. A `SpillContext` can gain or lose its store at any time."""
        return self._may_read and isinstance(self._policy.store, SpillReader)

    def session(self, context: _Context, frameworks_id: object) -> SessionId | None:
        """Return the override, or else the framework's id, or else this adapter's own."""
        try:
            override = self._session_id(context) if callable(self._session_id) else self._session_id
        except Exception:
            # Another id would put the output in a session that the user did not choose.
            logger.warning("the session_id function failed, so the call has no session", exc_info=True)
            return None
        ids = (override, frameworks_id, self._made_up_id)
        return SessionId(str(next(found for found in ids if found is not None)))

    async def bound(
        self, call: ToolCall, output: _Output, shape: Shape[_Output], *, is_error: bool = False
    ) -> _Output:
        """Return `output` itself if the model may have it whole, or else a bounded copy."""
        work = Bounding(self._policy, call, output, shape, is_error)
        return work.finish(
            work.result and await self._policy.post_execute(call, work.result, as_sent=work.as_sent)
        )

    def bound_sync(
        self, call: ToolCall, output: _Output, shape: Shape[_Output], *, is_error: bool = False
    ) -> _Output:
        work = Bounding(self._policy, call, output, shape, is_error)
        return work.finish(
            work.result and self._policy.post_execute_sync(call, work.result, as_sent=work.as_sent)
        )

    def _hint(self, ref: SpillRef) -> str:
        return self.tools.hint(ref) if self.readable else ref.retrieval_hint


def tool_call(session: SessionId | None, name: str, call_id: str | None, batch_size: int) -> ToolCall:
    """Describe a call. Frameworks allow one with no id, and a turn that cannot be found counts 0 calls."""
    return ToolCall(
        session_id=session, tool_name=name, call_id=CallId(call_id or ""), batch_size=max(batch_size, 1)
    )


def warn_of_clash(names: Collection[str]) -> None:
    logger.warning(
        "the agent's own %s hides the read-back tool that notices name; give the adapter another prefix",
        ", ".join(names),
    )


class _CurrentStore:
    """Reads from whichever store the policy has at the time."""

    def __init__(self, policy: SpillPolicy) -> None:
        self._policy = policy

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        return await self._reader().describe(locator)

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        return await self._reader().read_range(locator, start, length)

    def _reader(self) -> SpillReader:
        store = self._policy.store
        if not isinstance(store, SpillReader):
            raise SpillError("Saved output cannot be read now. Rerun the tool and ask for less.")
        return store
