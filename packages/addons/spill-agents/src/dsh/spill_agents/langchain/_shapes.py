"""Where the text is in LangChain's tool results.

A tool returns a message, or commands that add messages. A message's content is a string or a list of blocks,
in LangChain's own format or a provider's. A block that holds no media counts as text.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage, convert_to_messages
from langgraph.types import Command

from dsh.spill_agents.adapter import Channels, Shape, Text

Result: TypeAlias = ToolMessage | Command[Any]


class AddedMessages(Shape[Result]):
    """A `ToolMessage`, a `Command` or a list of them. Each message that the tool adds is a channel."""

    def __init__(self, call_id: str | None, history: Sequence[BaseMessage]) -> None:
        self._call_id, self._history = call_id, history

    def split(self, output: Result) -> Channels:
        channels = {}

        def note(channel: str, message: BaseMessage) -> BaseMessage:
            channels[channel] = _blocks(message)
            return message

        self._map(output, note)
        return channels

    def join(self, output: Result, channels: Channels) -> Result:
        def fill(channel: str, message: BaseMessage) -> BaseMessage | None:
            blocks = list(channels[channel])
            if not blocks and isinstance(message, HumanMessage):
                return None  # Its text was saved with another's, and providers refuse an empty message.
            return _with_blocks(message, blocks)

        return self._map(output, fill)

    def _map(self, output: Result, change: Callable[[str, BaseMessage], BaseMessage | None]) -> Result:
        count = 0

        def visit(item: Any) -> Any:
            nonlocal count
            if isinstance(item, list):
                return [kept for kept in map(visit, item) if kept is not None]
            if isinstance(item, Command) and isinstance(item.update, dict) and "messages" in item.update:
                added = item.update["messages"]
                messages = convert_to_messages(added if isinstance(added, list | tuple) else [added])
                return replace(item, update={**item.update, "messages": visit(messages)})
            if not self._is_output(item):
                return item
            count += 1
            return change("result" if count == 1 else f"result-{count}", item)

        changed: Result = visit(output)
        return changed

    def _is_output(self, item: object) -> bool:
        # A handoff's `Command` carries the whole conversation, which is not the tool's output.
        if isinstance(item, ToolMessage):
            return item.tool_call_id == self._call_id
        if isinstance(item, HumanMessage):
            return item.id is None or all(item.id != message.id for message in self._history)
        return False


class OneMessage(Shape[BaseMessage]):
    """A `ToolMessage` in the history."""

    def split(self, output: BaseMessage) -> Channels:
        return {"result": _blocks(output)}

    def join(self, output: BaseMessage, channels: Channels) -> BaseMessage:
        return _with_blocks(output, list(channels["result"]))


def _blocks(message: BaseMessage) -> list[object]:
    content = message.content
    return [_part(block) for block in ([content] if isinstance(content, str) else content)]


def _with_blocks(message: BaseMessage, blocks: list[Any]) -> BaseMessage:
    content = "".join(blocks) if isinstance(message.content, str) else blocks
    return message.model_copy(update={"content": content})


# Where LangChain's blocks, and the providers' own, hold or point to an image, a sound or a file.
_MEDIA_KEYS = frozenset(
    [
        "base64",
        "data",
        "document",
        "file",
        "file_data",
        "file_id",
        "file_uri",
        "file_url",
        "image",
        "image_url",
        "input_audio",
        "source",
        "source_type",
        "url",
        "video",
    ]
)


def _part(block: str | dict[str, Any]) -> object:
    def text_block(text: str) -> dict[str, str]:
        return {"type": "text", "text": text}

    match block:
        case str():
            return Text(block)
        case {"type": "text" | "text-plain", "text": str(text)}:
            return Text(text, lambda new: {**block, "text": new})
        case {"type": "custom_tool_call_output", "output": str(text)}:
            return Text(text, lambda new: {**block, "output": new})
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return Text(text, lambda new: {**block, "source": {**block["source"], "data": new}})
        case {"type": "json", "json": value}:
            return Text.from_json(value, text_block)
        case {"type": "tool_reference"} | {"cachePoint": _}:
            return block
    if block.get("type") not in ("json", "search_result", "text") and not _MEDIA_KEYS.isdisjoint(block):
        return block
    # LangChain takes any record whose `type` is "file", "image" or "text" for a block, as in a file listing.
    return Text.from_json(block, text_block)
