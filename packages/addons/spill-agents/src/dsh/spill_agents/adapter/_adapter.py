"""The part of an adapter that is the same for every framework.

`Adapter` checks the user's options, chooses the session, owns the read-back tools and calls the policy.
"""

import copy
import logging
import uuid
from collections.abc import Awaitable, Callable, Collection
from typing import Generic, TypeAlias, TypeVar

from dsh.spill import CallId, SessionId, SpillError, SpillInfo, SpillLocator, SpillReader, SpillRef
from dsh.spill_agents import SpillTools, ToolDefinition
from dsh.spill_agents.adapter._bounding import Bounding
from dsh.spill_agents.adapter._shape import AnyValue, Output, Shape
from dsh.spill_policy import SpillPolicy, ToolCall

logger = logging.getLogger("dsh.spill_agents")

Authorize: TypeAlias = Callable[[SessionId | None, SpillInfo], bool | Awaitable[bool]]
"""Tells whether a caller's session may read an artifact."""

Context = TypeVar("Context")


class Adapter(Generic[Context]):
    """Applies a policy to a framework's tool results, and provides the read-back tools.

    Runs, threads and event loops can share one.

    Args:
        policy: What to spill, and where.
        session_id: Replaces the framework's session: a string, or a function of the `Context` that the
            adapter passes to `session`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[Context], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        if not isinstance(policy, SpillPolicy):
            raise TypeError(f"policy must be a SpillPolicy(store), not a {type(policy).__name__}")
        if not (session_id is None or isinstance(session_id, str) or callable(session_id)):
            raise TypeError(f"session_id must be a string or a function, not {type(session_id).__name__}")
        self._tools = SpillTools(
            _CurrentStore(policy), max_bytes=policy.max_inline_bytes, authorize=authorize, prefix=prefix
        )
        self._may_read = policy.store is None or isinstance(policy.store, SpillReader)
        self._policy = policy.with_default_hint(self._hint)
        self._session_id = session_id
        self._own_session = uuid.uuid4().hex

    @property
    def policy(self) -> SpillPolicy:
        """A copy of the policy, whose notices name the read-back tools."""
        return self._policy

    @property
    def tools(self) -> SpillTools:
        """Answers the model's calls to the read-back tools. Do not pass its answers to `bound`."""
        return self._tools

    def definitions(self, taken: Collection[str] = ()) -> list[ToolDefinition]:
        """Return the read-back tools to register, as copies that a framework may edit.

        A tool whose name is in `taken` is left out, with a warning.
        """
        definitions = self.tools.definitions if self._may_read else ()
        if clashes := [tool.name for tool in definitions if tool.name in taken]:
            logger.warning(
                "the agent's own %s hides the read-back tool that notices name; "
                "give the adapter another prefix",
                ", ".join(clashes),
            )
        return [copy.deepcopy(tool) for tool in definitions if tool.name not in taken]

    @property
    def readable(self) -> bool:
        """Whether to offer the tools now. A `SpillContext` can gain or lose its store at any time."""
        return self._may_read and isinstance(self._policy.store, SpillReader)

    def session(self, context: Context, framework_id: object = None) -> SessionId | None:
        """Return the user's `session_id`, or else `framework_id`, or else this adapter's own random id.

        If the user's function raises, that is logged and there is no session.
        """
        try:
            override = self._session_id(context) if callable(self._session_id) else self._session_id
        except Exception:
            # Another id would put the output in a session that the user did not choose.
            logger.warning("the session_id function failed, so the call has no session", exc_info=True)
            return None
        ids = (override, framework_id, self._own_session)
        return SessionId(str(next(found for found in ids if found is not None)))

    async def bound(
        self, call: ToolCall, output: Output, shape: Shape[Output] | None = None, *, is_error: bool = False
    ) -> Output:
        """Return `output` itself if the model may have it whole, or else a bounded copy.

        Without a `shape`, the output is a string or a JSON value, and its replacement is a string.
        """
        work = Bounding(self._policy, call, output, shape or AnyValue(), is_error)
        return work.finish(
            work.result and await self._policy.post_execute(call, work.result, as_sent=work.as_sent)
        )

    def bound_sync(
        self, call: ToolCall, output: Output, shape: Shape[Output] | None = None, *, is_error: bool = False
    ) -> Output:
        """Do `bound` from any thread, with or without a running event loop."""
        work = Bounding(self._policy, call, output, shape or AnyValue(), is_error)
        return work.finish(
            work.result and self._policy.post_execute_sync(call, work.result, as_sent=work.as_sent)
        )

    def _hint(self, ref: SpillRef) -> str:
        return self.tools.hint(ref) if self.readable else ref.retrieval_hint


def tool_call(session: SessionId | None, name: str, call_id: str | None, batch_size: int = 1) -> ToolCall:
    """Describe a call as a framework reports it: it may have no id, and a `batch_size` of 0 counts as 1."""
    return ToolCall(
        session_id=session, tool_name=name, call_id=CallId(call_id or ""), batch_size=max(batch_size, 1)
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
