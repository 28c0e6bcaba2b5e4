"""Where the text is in Pydantic AI's tool results, and in its messages.

A tool's value travels in a `ToolReturnPart`, which renders it as a string or as JSON and keeps files apart.
A `ToolReturn` can add `content`, which the model reads too.
"""

from dataclasses import replace
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextContent,
    TextPart,
    ToolReturn,
    ToolReturnPart,
    UserPromptPart,
    is_multi_modal_content,
)
from pydantic_core import PydanticSerializationError

from dsh.spill_agents.adapter import Channels, Message, Shape, Text


class Return(Shape[ToolReturn[Any]]):
    """A tool's return value and its extra `content`. `part` is the message part that will carry the value."""

    def __init__(self, part: ToolReturnPart) -> None:
        self._part = part

    def split(self, output: ToolReturn[Any]) -> Channels:
        part = replace(self._part, content=output.return_value)
        items = part.content_items() if part.files else [part.content]
        return {
            "result": [item if is_multi_modal_content(item) else self._value(item) for item in items],
            "content": _content(output),
        }

    def join(self, output: ToolReturn[Any], channels: Channels) -> ToolReturn[Any]:
        blocks = list(channels["result"])
        value = blocks if any(map(is_multi_modal_content, blocks)) else blocks[0]
        content = "".join(channels["content"]) if isinstance(output.content, str) else channels["content"]
        return replace(output, return_value=value, content=content or None)

    def as_sent(self, output: ToolReturn[Any]) -> list[str]:
        # Measure the longest form that any provider sends: some quote an error, or text beside files.
        part = replace(self._part, content=output.return_value)
        try:
            value = part.model_response_str_and_user_content()[0]
        except PydanticSerializationError:
            return super().as_sent(output)
        return [value, *(block.text for block in _content(output) if isinstance(block, Text))]

    def _value(self, value: Any) -> Text:
        if isinstance(value, str):
            return Text(value)
        try:
            text = ToolReturnPart(self._part.tool_name, value).model_response_str()
        except PydanticSerializationError:  # Such as a lone surrogate.
            text = Text.from_json(value).text
        return Text(text, lambda new: value if new == text else new, is_json=True)


def _content(output: ToolReturn[Any]) -> list[object]:
    def block(item: object) -> object:
        if isinstance(item, TextContent):
            return Text(item.content, lambda new: TextContent(new, metadata=item.metadata))
        return Text(item) if isinstance(item, str) else item

    content = output.content or []
    return [block(item) for item in ([content] if isinstance(content, str) else content)]


class Part(Shape[ToolReturnPart]):
    """A tool's result in the history. Every request reads them all, so a plain string takes a short cut."""

    def split(self, output: ToolReturnPart) -> Channels:
        if isinstance(output.content, str):
            return {"result": [Text(output.content)], "content": []}
        return Return(output).split(ToolReturn(output.content))

    def join(self, output: ToolReturnPart, channels: Channels) -> ToolReturnPart:
        return replace(output, content=Return(output).join(ToolReturn(output.content), channels).return_value)

    def as_sent(self, output: ToolReturnPart) -> list[str]:
        if isinstance(output.content, str) and output.outcome == "success":
            return [output.content]
        return Return(output).as_sent(ToolReturn(output.content))


def describe(message: ModelMessage) -> Message | None:
    if isinstance(message, ModelResponse):
        return Message(
            "model", "\n".join(part.content for part in message.parts if isinstance(part, TextPart))
        )
    if any(isinstance(part, ToolReturnPart) for part in message.parts):
        return Message("tool")
    prompts = [prompt_text(part.content) for part in message.parts if isinstance(part, UserPromptPart)]
    return Message("user", "\n".join(prompts)) if prompts else None


def prompt_text(prompt: object) -> str:
    items = prompt if isinstance(prompt, list | tuple) else [prompt]
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str))
