"""Where the text is in the results of function tools, custom tools and shells.

The SDK sends most values as their `str()`. That form is measured, and the value is saved as JSON.
"""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from agents import FunctionTool, ItemHelpers, ShellCommandOutput, ShellResult, UserError
from openai.types.responses import ResponseFunctionToolCall
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from dsh.spill_agents.adapter import Channels, Shape, Text

_ANY_CALL = ResponseFunctionToolCall(type="function_call", name="", call_id="", arguments="")


class FunctionOutput(Shape[Any]):
    """What a function tool returns. Omit `tool` for a guardrail's message, which has no output schema."""

    def __init__(self, tool: FunctionTool | None = None) -> None:
        self._schema = tool.output_json_schema if tool else None
        # The declared type can add and remove fields, and the SDK has no public name for it.
        self._type = getattr(tool, "_output_type_adapter", None)

    def split(self, output: Any) -> Channels:
        sent, typed = self._sent(output)
        if not isinstance(sent, str):
            return {"result": [_part(item) for item in sent]}
        return {"result": [Text(sent if typed else _json_or(sent, output))]}

    def join(self, output: Any, channels: Channels) -> Any:
        blocks = list(channels["result"])
        return blocks[0] if isinstance(blocks[0], str) else blocks

    def as_sent(self, output: Any) -> list[str]:
        sent, _ = self._sent(output)
        return [sent] if isinstance(sent, str) else [item["text"] for item in sent if "text" in item]

    def _sent(self, output: Any) -> tuple[Any, bool]:
        """Return what the SDK would send, and whether the output schema shaped it."""
        if self._schema is not None:
            try:
                return ItemHelpers.tool_call_output_item(
                    _ANY_CALL, output, output_json_schema=self._schema, output_type_adapter=self._type
                )["output"], True
            except UserError:
                pass  # An error message or a replacement, which the SDK sends as it is.
        return ItemHelpers.tool_call_output_item(_ANY_CALL, output)["output"], False


def _part(item: Mapping[str, Any]) -> object:
    if item["type"] == "input_text":
        return Text(item["text"], lambda new: {"type": "text", "text": new})
    return {**item, "type": item["type"].removeprefix("input_")}


def _json_or(printed: str, value: object) -> str:
    """Return a structured value as JSON, and anything else as the SDK printed it."""
    data = (
        value if isinstance(value, dict | list | tuple | set | frozenset) else _printed_fields(value, printed)
    )
    try:
        return printed if data is None else json.dumps(data, ensure_ascii=False, default=_jsonable)
    except (TypeError, ValueError):  # A tuple as a key, or a cycle.
        return printed


def _jsonable(value: Any) -> object:
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value):
        return _printed_fields(value, repr(value)) or repr(value)
    if isinstance(value, set | frozenset):
        return list(value)
    # Pydantic would drain an iterator, such as an open file, and refuse bytes that are not UTF-8.
    return repr(value) if isinstance(value, bytes | Iterator) else to_jsonable_python(value, fallback=repr)


def _printed_fields(value: Any, printed: str) -> dict[str, Any] | None:
    """Return a record's fields if `printed` shows exactly those, so that no hidden field is revealed."""
    if isinstance(value, BaseModel):
        fields = {name: field for name, field in value.__repr_args__() if name}
    elif dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    else:
        return None
    pairs = [f"{name}={field!r}" for name, field in fields.items()]
    listed = printed == " ".join(pairs) or printed.endswith(f"({', '.join(pairs)})")
    return fields if listed else None


class PlainOutput(Shape[Any]):
    """What a custom tool or a shell returns, which the SDK passes through `str`."""

    def split(self, output: Any) -> Channels:
        return {"result": [Text(_json_or(str(output), output))]}

    def join(self, output: Any, channels: Channels) -> Any:
        return channels["result"][0]

    def as_sent(self, output: Any) -> list[str]:
        return [str(output)]


class ShellOutput(Shape[ShellResult]):
    """The streams of a shell's commands. Each command keeps its outcome, and all share two artifacts."""

    def split(self, output: ShellResult) -> Channels:
        return {
            stream: [
                Text(text, lambda new, index=index: (index, new))  # type: ignore[misc]
                for index, command in enumerate(output.output)
                if (text := _stream(command, stream))
            ]
            for stream in ("stdout", "stderr")
        }

    def join(self, output: ShellResult, channels: Channels) -> ShellResult:
        commands: list[Any] = []
        for index, command in enumerate(output.output):
            streams: dict[str, Any] = {name: dict(texts).get(index, "") for name, texts in channels.items()}
            if isinstance(command, ShellCommandOutput):
                commands.append(dataclasses.replace(command, **streams))
            else:
                commands.append({**command, **streams})
        return dataclasses.replace(output, output=commands)


def _stream(command: ShellCommandOutput | Mapping[str, Any], name: str) -> str:
    return str((command.get(name) if isinstance(command, Mapping) else getattr(command, name)) or "")
