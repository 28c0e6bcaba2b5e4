"""The part of an adapter that is the same for every framework.

`Adapter` checks the user's options, chooses the session, owns the read-back tools and calls the policy.
"""

import copy
import json
import logging
import uuid
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Generic, TypeAlias, TypeVar

from dsh.spill import CallId, SessionId, SpillError, SpillInfo, SpillLocator, SpillReader, SpillRef
from dsh.spill_agents import SpillTools, ToolDefinition
from dsh.spill_agents.adapter._bounding import Bounding
from dsh.spill_agents.adapter._conversation import Conversation
from dsh.spill_agents.adapter._history import Clearing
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
            _CurrentStore(policy),
            max_bytes=policy.max_inline_bytes,
            authorize=authorize,
            prefix=prefix,
            policy=policy,
        )
        self._may_read = policy.store is None or isinstance(policy.store, SpillReader)
        self._policy = policy.with_default_hint(self._hint)
        self._session_id = session_id
        self._own_session = uuid.uuid4().hex
        self._warned: set[str] = set()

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
            self._warn_once(
                f"the agent's own {', '.join(clashes)} hides the read-back tool that notices name; "
                "give the adapter another prefix"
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

    def fits(self, call: ToolCall, output: Output, shape: Shape[Output] | None = None) -> bool:
        """Tell, with no I/O, that `bound` would return `output` itself. `bound` checks this too."""
        try:
            return self._policy.fits(call, *(shape or AnyValue()).as_sent(output))
        except Exception:
            return False  # `bound` reports an output that cannot be measured.

    async def bound(
        self,
        call: ToolCall,
        output: Output,
        shape: Shape[Output] | None = None,
        *,
        is_error: bool = False,
        conversation: Conversation | None = None,
    ) -> Output:
        """Return `output` itself if the model may have it whole, or else a bounded copy.

        Without a `shape`, the output is a string or a JSON value, and its replacement is a string. With a
        `conversation`, the preview is chosen for its task and reason.
        """
        work = Bounding(self._policy, call, output, shape or AnyValue(), is_error)
        if work.result is None:
            return work.finish(None)
        call = _with_intent(call, conversation)
        return work.finish(await self._policy.post_execute(call, work.result, as_sent=work.as_sent))

    def bound_sync(
        self,
        call: ToolCall,
        output: Output,
        shape: Shape[Output] | None = None,
        *,
        is_error: bool = False,
        conversation: Conversation | None = None,
    ) -> Output:
        """Do `bound` from any thread, with or without a running event loop."""
        work = Bounding(self._policy, call, output, shape or AnyValue(), is_error)
        if work.result is None:
            return work.finish(None)
        call = _with_intent(call, conversation)
        return work.finish(self._policy.post_execute_sync(call, work.result, as_sent=work.as_sent))

    def bounds_history(self, *, held_by_server: bool = False) -> bool:
        """Tell whether a request needs `bound_history`, as it does if the policy has `max_history_bytes`.

        A conversation that the provider's server holds cannot be cleared. That is logged once.
        """
        if self._policy.max_history_bytes is None:
            return False
        if held_by_server:
            self._warn_once(
                "max_history_bytes has no effect on a conversation that the model's server holds; "
                "send the history with each request"
            )
        return not held_by_server

    async def bound_history(
        self, results: Sequence[tuple[ToolCall, Output]], shape: Shape[Output] | None = None
    ) -> list[Output]:
        """Return the outputs to send in one request: each itself, or a copy whose text is a short note.

        `results` has all the request's tool results, oldest first. The last call's `batch_size` says how
        many are the newest turn's, which stay. Use the copies for this request only, and never store them.
        """
        work = Clearing(results, shape or AnyValue())
        return work.finish(await self._policy.bound_history(work.entries, as_sent=work.as_sent))

    def bound_history_sync(
        self, results: Sequence[tuple[ToolCall, Output]], shape: Shape[Output] | None = None
    ) -> list[Output]:
        """Do `bound_history` from any thread, with or without a running event loop."""
        work = Clearing(results, shape or AnyValue())
        return work.finish(self._policy.bound_history_sync(work.entries, as_sent=work.as_sent))

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

    def _hint(self, ref: SpillRef) -> str:
        return self.tools.hint(ref) if self.readable else ref.retrieval_hint


def tool_call(
    session: SessionId | None,
    name: str,
    call_id: str | None,
    batch_size: int = 1,
    arguments: Mapping[str, Any] | str | None = None,
) -> ToolCall:
    """Describe a call as a framework reports it.

    It may have no id, a `batch_size` of 0 counts as 1, and the arguments may be the text that the model sent.
    """
    return ToolCall(
        session_id=session,
        tool_name=name,
        call_id=CallId(call_id or ""),
        batch_size=max(batch_size, 1),
        arguments=_parsed(arguments) if isinstance(arguments, str) else arguments,
    )


def _parsed(arguments: str) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(arguments), dict):
            return value
    return {"input": arguments}


def _with_intent(call: ToolCall, conversation: Conversation | None) -> ToolCall:
    if conversation is None:
        return call
    try:
        return replace(call, task=conversation.task() or None, reason=conversation.reason() or None)
    except Exception as error:
        # Only the type is logged, since the error may quote a message.
        logger.warning("could not read the conversation (%s), so it steers no preview", type(error).__name__)
        return call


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
