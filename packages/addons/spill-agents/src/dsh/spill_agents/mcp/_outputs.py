"""Translates between an MCP result or error and the policy's labelled texts.

Each class finds the texts that a model may be shown, and gives them to the policy under labels. The
policy saves one artifact for each label, and the class puts each replacement where its text stood.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from dsh.spill.bridge import run_blocking
from dsh.spill_agents.mcp._blocks import decoded, is_text_blob, text_of, with_text
from dsh.spill_agents.mcp._json import dump_json, is_json_of
from dsh.spill_policy import SpillPolicy, TextBlock, ToolCall, ToolResult

# Each artifact needs a notice and some preview, and all of them share the cap.
_BYTES_PER_ARTIFACT = 1024
_STRUCTURED = "structured"
_MERGED = "content"


class Output(ABC):
    """A part of an MCP message that a model may be shown."""

    _texts: list[str]

    def fits(self, policy: SpillPolicy, call: ToolCall) -> bool:
        """Tell whether the policy would leave it alone."""
        return policy.fits(call, *self._texts)

    @abstractmethod
    async def bound(self, policy: SpillPolicy, call: ToolCall) -> dict[str, Any]:
        """Return the original itself if it fits or cannot be saved, or else a copy that fits."""


class ErrorOutput(Output):
    """The `error` of a reply. Its `message` and `data` are bounded, and its `code` stays."""

    def __init__(self, error: dict[str, Any]) -> None:
        self._error = error
        self._by_label = {
            f"error-{name}": value if isinstance(value, str) else dump_json(value)
            for name in ("message", "data")
            if (value := error.get(name)) is not None
        }
        self._texts = list(self._by_label.values())

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> dict[str, Any]:
        changes = await _spill(policy, call, self._by_label)
        error = dict(self._error)
        for label, text in changes.items():
            if text is None:
                del error[label.removeprefix("error-")]
            else:
                error[label.removeprefix("error-")] = text
        return error if changes else self._error


class _Groups(NamedTuple):
    """A result's text blocks, by the label of the artifact that would hold them."""

    indexes: dict[str, list[int]]
    texts: dict[str, str]
    structured_is_copy: bool
    """Whether `structuredContent` says nothing that the texts do not."""


class ToolOutput(Output):
    """The `result` of `tools/call`. Its text blocks, text resources and `structuredContent` share the cap."""

    def __init__(self, result: dict[str, Any]) -> None:
        self._result = result
        content, value = result.get("content") or [], result.get("structuredContent")
        if result.get("resultType") == "input_required" or not isinstance(content, list):
            content, value = [], None
        self._content: list[Any] = content
        self._text_at = {
            index: text for index, block in enumerate(content) if (text := text_of(block)) is not None
        }
        self._structured = [] if value is None else [dump_json(value)]
        self._texts = [*self._text_at.values(), *self._structured]

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> dict[str, Any]:
        if self.fits(policy, call):
            return self._result
        if any(map(is_text_blob, self._content)):
            return await self._bound_decoded(policy, call)
        max_groups = max(policy.max_inline_bytes // _BYTES_PER_ARTIFACT, 2) - len(self._structured)
        indexes, texts, structured_is_copy = await run_blocking(self._group, max_groups)
        if self._structured and not structured_is_copy:
            texts[_STRUCTURED] = self._structured[0]
        changes = await _spill(policy, call, texts)
        # If only the copy breaks the cap, dropping it is enough, and nothing has to be saved.
        if not changes and not policy.fits(call, *texts.values()):
            return self._result

        blocks = dict(enumerate(self._content))
        for label in changes.keys() & indexes.keys():
            first, *others = indexes[label]
            template = {"type": "text"} if label == _MERGED else blocks[first]
            if (text := changes[label]) is None:
                others.append(first)
            else:
                blocks[first] = with_text(template, text)
            for index in others:
                del blocks[index]
        result = self._result | {"content": list(blocks.values())}
        if changes.get(_STRUCTURED) is not None:
            result["content"].append({"type": "text", "text": changes[_STRUCTURED]})
        if structured_is_copy or _STRUCTURED in changes:
            del result["structuredContent"]
        return result

    async def _bound_decoded(self, policy: SpillPolicy, call: ToolCall) -> dict[str, Any]:
        def decode() -> ToolOutput:
            content = [decoded(block) if is_text_blob(block) else block for block in self._content]
            return ToolOutput(self._result | {"content": content})

        output = await run_blocking(decode)
        bounded = await output.bound(policy, call)
        save_failed = bounded is output._result and not output.fits(policy, call)
        return self._result if save_failed else bounded

    def _group(self, max_groups: int) -> _Groups:
        """Group the blocks that differ in nothing but their text, so that each URI and annotation stays."""
        by_fields: dict[str, list[int]] = {}
        for index in self._text_at:
            by_fields.setdefault(dump_json(with_text(self._content[index], "")), []).append(index)
        indexes = {f"result-{n}" if n > 1 else "result": same for n, same in enumerate(by_fields.values(), 1)}
        texts = {label: "\n".join(self._text_at[index] for index in same) for label, same in indexes.items()}
        is_copy = bool(self._structured) and any(map(self._structured_is_copy_of, indexes.values()))
        if len(indexes) <= max_groups:
            return _Groups(indexes, texts, is_copy)
        # One artifact takes them all, each text under a line that holds the other fields of its block.
        sections = (f"{fields}\n{text}" for fields, text in zip(by_fields, texts.values(), strict=True))
        return _Groups({_MERGED: list(self._text_at)}, {_MERGED: "\n".join(sections)}, is_copy)

    def _structured_is_copy_of(self, indexes: list[int]) -> bool:
        texts = [self._text_at[index] for index in indexes]
        value = self._result["structuredContent"]
        # Servers wrap a value that is not an object, as in {"result": value}.
        inner = next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
        # The official SDK sends a list as one block for each item, and FastMCP as one text.
        if isinstance(inner, list) and len(inner) == len(texts) and all(map(_says_the_same, texts, inner)):
            return True
        text = "\n".join(texts)
        return _says_the_same(text, inner) or (inner is not value and _says_the_same(text, value))


class ResourceOutput(Output):
    """The `result` of `resources/read`. An MCP App's page, whose URI begins `ui://`, is left whole."""

    def __init__(self, result: dict[str, Any]) -> None:
        self._result = result
        contents = result.get("contents")
        items = contents if isinstance(contents, list) else []
        # As blocks of a tool result. A block of any type but "resource" is neither measured nor changed.
        self._blocks = [{"type": "app" if _is_app(item) else "resource", "resource": item} for item in items]
        self._as_tool_result = {"content": self._blocks}
        self._output = ToolOutput(self._as_tool_result)
        self._texts = self._output._texts

    async def bound(self, policy: SpillPolicy, call: ToolCall) -> dict[str, Any]:
        bounded = await self._output.bound(policy, call)
        if bounded is self._as_tool_result:
            return self._result
        # Many contents are merged into one text block, and a resource needs a URI.
        uri = next(block["resource"].get("uri") for block in self._blocks if text_of(block) is not None)
        contents = [
            {"uri": uri, "mimeType": "text/plain", "text": block["text"]}
            if "text" in block
            else block["resource"]
            for block in bounded["content"]
        ]
        return self._result | {"contents": contents}


def _is_app(resource: object) -> bool:
    return isinstance(resource, dict) and str(resource.get("uri")).startswith("ui://")


def _says_the_same(text: str, value: object) -> bool:
    return value == text or is_json_of(text, value)


async def _spill(policy: SpillPolicy, call: ToolCall, texts: Mapping[str, str]) -> dict[str, str | None]:
    """Return, by label, each text that the policy replaces, or `None` for one that it saved with another."""
    blocks = [TextBlock(text, label=label) for label, text in texts.items()]
    bounded = await policy.post_execute(call, ToolResult(content=blocks))
    left = {block.label: block.text for block in bounded.content if isinstance(block, TextBlock)}
    return {label: left.get(label) for label, text in texts.items() if left.get(label) != text}
