"""Reads the items of a request to the model: who wrote what, and which are tool results.

A request is a flat list of dicts. A result names its call by `call_id`, and holds a string, content parts or
a shell's streams in `output`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dsh.spill_agents.adapter import Channels, Message, Shape, Text

_RESULTS = frozenset(
    f"{kind}_call_output" for kind in ("function", "custom_tool", "shell", "local_shell", "apply_patch")
)


class PastResult(NamedTuple):
    position: int
    name: str | None
    """`None` if the call is not in the request, which means that the provider's server holds it."""
    batch_size: int


def past_results(items: Sequence[Any]) -> list[PastResult]:
    """Return the results that the model reads, oldest first. A program's calls are not among them."""
    calls: dict[str, Any] = {}
    turns: list[list[tuple[int, str | None]]] = [[]]
    for index, item in enumerate(items):
        kind = field(item, "type") or ""
        if kind.endswith("_call"):
            calls[field(item, "call_id")] = item
            turns.append([])
        elif kind in _RESULTS and isinstance(item, dict):
            call = calls.get(item.get("call_id") or item.get("id") or "")
            if not from_program(call):
                turns[-1].append((index, call and (field(call, "name") or kind.removesuffix("_call_output"))))
    return [PastResult(index, name, len(turn)) for turn in turns for index, name in turn]


def describe(item: Any) -> Message | None:
    kind, role = field(item, "type") or "", field(item, "role")
    if kind.endswith("_call_output"):
        return Message("tool")
    if role not in ("user", "assistant"):
        return None
    content = field(item, "content") or ""
    text = (
        content if isinstance(content, str) else "\n".join(filter(None, (field(p, "text") for p in content)))
    )
    return Message("user" if role == "user" else "model", text)


def from_program(call: Any) -> bool:
    return bool(field(field(call, "caller"), "type") == "program")


def field(item: Any, name: str) -> Any:
    """Return a field of an input item, which is a dict, or of an output item, which is an object."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


class ResultItem(Shape[Any]):
    """A tool's result in a request."""

    def split(self, output: Any) -> Channels:
        sent = output.get("output") or ""
        return {"result": [_part(part) for part in ([sent] if isinstance(sent, str) else sent)]}

    def join(self, output: Any, channels: Channels) -> Any:
        parts = list(channels["result"])
        if output["type"] == "shell_call_output":
            # The first command holds the note. Each command keeps its outcome.
            emptied = [{**command, "stdout": "", "stderr": ""} for command in output["output"]]
            parts += emptied[len(parts) :]
        return {**output, "output": parts[0] if isinstance(output["output"], str) else parts}


def _part(part: Any) -> object:
    match part:
        case str():
            return Text(part)
        case {"text": str(text)}:
            return Text(text, lambda new: {**part, "text": new})
        case {"stdout": str(stdout), "stderr": str(stderr)}:
            text = "\n".join(filter(None, (stdout, stderr)))
            return Text(text, lambda new: {**part, "stdout": new, "stderr": ""})
    return part
