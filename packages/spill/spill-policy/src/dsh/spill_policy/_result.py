"""A tool call and its result, in terms that no framework owns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from dsh.spill import CallId, SessionId


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """The call that produced a result.

    `task`, `reason` and `arguments` are the intent. They steer which pieces a preview shows. They may hold
    secrets, so they are never stored, logged or quoted, and are no part of a call's repr, equality or hash.
    """

    session_id: SessionId | None
    """The session that will own the artifact. With `None`, nothing can be saved."""
    tool_name: str
    call_id: CallId
    batch_size: int = 1
    """How many calls the model made in this turn. They share `max_turn_bytes`."""
    task: str | None = field(default=None, repr=False, compare=False)
    """The user's request."""
    reason: str | None = field(default=None, repr=False, compare=False)
    """What the model wrote when it made the call."""
    arguments: Mapping[str, object] | None = field(default=None, repr=False, compare=False)
    """The arguments that the model gave the tool."""

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise ValueError(
                f"batch_size counts this call too, so it must be 1 or more, not {self.batch_size}"
            )
        for name, words in (("task", self.task), ("reason", self.reason)):
            if not isinstance(words, str | None):
                raise TypeError(f"{name} must be a str or None, not {type(words).__name__}")


@dataclass(frozen=True)
class TextBlock:
    """Text that the model will see."""

    text: str
    _: KW_ONLY
    label: str = "result"
    """Blocks with one label are joined by newlines and saved as one artifact.

    Give JSON that comes beside other text its own label, so that its artifact is valid JSON.
    All labels share the one cap; if it cannot hold a notice for each, they are saved as one.
    """


@dataclass(frozen=True)
class OtherBlock:
    """Anything that is not text, such as an image. It is never measured or changed."""

    value: object


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """What a tool returned."""

    content: Sequence[TextBlock | OtherBlock]
    is_error: bool = False

    def __post_init__(self) -> None:
        for block in self.content:
            if not isinstance(block, TextBlock | OtherBlock):
                raise TypeError(f"content holds TextBlock and OtherBlock items, not {type(block).__name__}")


AsSent = Callable[[ToolResult], Sequence[str]]


def without_intent(call: ToolCall) -> ToolCall:
    return ToolCall(
        session_id=call.session_id, tool_name=call.tool_name, call_id=call.call_id, batch_size=call.batch_size
    )


def texts_of(result: ToolResult) -> list[str]:
    return [block.text for block in result.content if isinstance(block, TextBlock)]


def with_texts(result: ToolResult, texts: Mapping[str, str]) -> ToolResult:
    """Put each text where the first block with its label stood, and drop the other text blocks."""
    pending = dict(texts)
    content: list[TextBlock | OtherBlock] = []
    for block in result.content:
        if isinstance(block, OtherBlock):
            content.append(block)
        elif block.label in pending:
            content.append(replace(block, text=pending.pop(block.label)))
    return replace(result, content=content)
