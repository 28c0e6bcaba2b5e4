"""Translates between a tool's MCP result or error and the policy's labelled texts."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol

from dsh.spill_cli._proxy.wire import Json, dumps, loads, member
from dsh.spill_policy import SpillPolicy, TextBlock, ToolCall, ToolResult

# Each artifact needs a notice and some preview, and all of them share the cap.
_BYTES_PER_ARTIFACT = 1024
_STRUCTURED = "structured"
_MERGED = "content"


class Output(Protocol):
    """The parts of a reply that a model may be shown."""

    texts: list[str]

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> bool:
        """Rewrite the reply in place so that it fits, and tell whether it changed."""


def find_output(holder: Json) -> Output | None:
    """Return the tool output in the `result` or `error` of a reply or a task, if it has any."""
    if error := member(holder, "error"):
        return _Error(error)
    result = member(holder, "result")
    if result.get("resultType", "complete") == "complete" and isinstance(result.get("content") or [], list):
        return _Result(result)
    return None


class _Error:
    def __init__(self, error: Json) -> None:
        self._error = error
        self._fields = {
            name: value if isinstance(value, str) else dumps(value)
            for name in ("message", "data")
            if (value := error.get(name)) is not None
        }
        self.texts = list(self._fields.values())

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> bool:
        changes = await _spill(policy, call, {f"error-{name}": text for name, text in self._fields.items()})
        for label, text in changes.items():
            if text is None:
                del self._error[label.removeprefix("error-")]
            else:
                self._error[label.removeprefix("error-")] = text
        return bool(changes)


class _Result:
    def __init__(self, result: Json) -> None:
        self._result = result
        self._content = result.get("content") or []
        self._text_at = {
            index: holder["text"] for index, block in enumerate(self._content) if (holder := _holder(block))
        }
        value = result.get("structuredContent")
        self._structured = [] if value is None else [dumps(value)]
        self.texts = [*self._text_at.values(), *self._structured]

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> bool:
        most = max(policy.max_inline_bytes // _BYTES_PER_ARTIFACT, 2) - len(self._structured)
        groups, texts, repeats = await asyncio.to_thread(self._group, most)
        if self._structured and not repeats:
            texts[_STRUCTURED] = self._structured[0]
        changes = await _spill(policy, call, texts)
        # If only the repeat breaks the cap, dropping it is enough, and nothing has to be saved.
        if not changes and not (repeats and policy.fits(call, *texts.values())):
            return False

        blocks = dict(enumerate(self._content))
        for label in changes.keys() & groups.keys():
            first, *others = groups[label]
            form = {"type": "text"} if label == _MERGED else blocks[first]
            if (text := changes[label]) is None:
                others.append(first)
            else:
                blocks[first] = _with_text(form, text)
            for index in others:
                del blocks[index]
        self._result["content"] = list(blocks.values())
        if changes.get(_STRUCTURED) is not None:
            self._result["content"].append({"type": "text", "text": changes[_STRUCTURED]})
        if repeats or _STRUCTURED in changes:
            del self._result["structuredContent"]
        return True

    def _group(self, most: int) -> tuple[dict[str, list[int]], dict[str, str], bool]:
        """Return each label's blocks and text, and whether the structured value only repeats a text.

        Blocks share a label if they differ in nothing but their text, so each URI and annotation stays.
        """
        alike: dict[str, list[int]] = {}
        for index in self._text_at:
            alike.setdefault(dumps(_with_text(self._content[index], "")), []).append(index)
        groups = {"result" if n == 1 else f"result-{n}": group for n, group in enumerate(alike.values(), 1)}
        texts = {label: "\n".join(self._text_at[index] for index in group) for label, group in groups.items()}
        repeats = bool(self._structured) and any(map(self._is_repeat_of, texts.values()))
        if len(groups) <= most:
            return groups, texts, repeats
        # One artifact takes them all, each text under a line that holds the rest of its block.
        headed = (f"{heading}\n{text}" for heading, text in zip(alike, texts.values(), strict=True))
        return {_MERGED: list(self._text_at)}, {_MERGED: "\n".join(headed)}, repeats

    def _is_repeat_of(self, text: str) -> bool:
        value = self._result["structuredContent"]
        # Servers wrap a value that is not an object, as in {"result": value}.
        inner = next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
        if inner == text:
            return True
        with suppress(ValueError, RecursionError):
            # As text, because to Python `true` equals `1`.
            return dumps(loads(text)) == self._structured[0]
        return False


def _holder(block: object) -> Json | None:
    """Return the object that has the text of a text block or an embedded text resource."""
    if not isinstance(block, dict) or block.get("type") not in ("text", "resource"):
        return None
    holder = block if block["type"] == "text" else member(block, "resource")
    return holder if isinstance(holder.get("text"), str) else None


def _with_text(block: Json, text: str) -> Json:
    if block["type"] == "resource":
        return block | {"resource": block["resource"] | {"text": text}}
    return block | {"text": text}


async def _spill(policy: SpillPolicy, call: ToolCall, texts: Mapping[str, str]) -> dict[str, str | None]:
    """Return, by label, each text that the policy replaces, or `None` for one that it saved with another."""
    blocks = [TextBlock(text, label=label) for label, text in texts.items()]
    bounded = await policy.post_execute(call, ToolResult(content=blocks))
    left = {block.label: block.text for block in bounded.content if isinstance(block, TextBlock)}
    return {label: left.get(label) for label, text in texts.items() if left.get(label) != text}
