"""Turns a framework's tool output into the policy's `ToolResult`, and the policy's answer back."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from dsh.spill_policy import OtherBlock, SpillPolicy, TextBlock, ToolCall, ToolResult

logger = logging.getLogger("dsh.spill_agents")

_Output = TypeVar("_Output")


@dataclass(frozen=True)
class Text:
    """Text in a tool's output."""

    text: str
    rebuild: Callable[[str], object] = str
    """Makes the framework's block for the text that replaces this."""
    is_json: bool = False


Channels: TypeAlias = Mapping[str, Sequence[Any]]
"""The blocks in each place where the model sees output, by a name that labels the artifact."""


class Shape(ABC, Generic[_Output]):
    """How one kind of output comes apart and goes back together."""

    @abstractmethod
    def split(self, output: _Output) -> Channels:
        """Return the blocks: a `Text` for whatever the model reads, and the framework's own for the rest."""

    @abstractmethod
    def join(self, output: _Output, channels: Channels) -> _Output:
        """Return a copy of `output` that holds these blocks, all of them the framework's own."""

    def seen(self, output: _Output) -> list[str]:
        """Return the texts as the framework would send them."""
        return [b.text for blocks in self.split(output).values() for b in blocks if isinstance(b, Text)]


def to_json(value: object, default: Callable[[Any], object] = str) -> str:
    return json.dumps(value, ensure_ascii=False, default=default)


class Bounding(Generic[_Output]):
    """The work before and after the policy's `post_execute`, which the caller runs on `result`."""

    def __init__(
        self, policy: SpillPolicy, call: ToolCall, output: _Output, shape: Shape[_Output], is_error: bool
    ) -> None:
        self._output, self._shape = output, shape
        self._slots: dict[str, list[tuple[str, Text] | OtherBlock]] = {}
        self.result: ToolResult | None = None
        try:
            self.result = self._prepare(policy, call, is_error)
        except Exception:
            # The framework decides what becomes of a value that cannot be rendered, as it would without us.
            logger.warning("could not measure the output of %r", call.tool_name, exc_info=True)

    def as_sent(self, result: ToolResult) -> list[str]:
        return self._shape.seen(self._join(result))

    def finish(self, bounded: ToolResult | None) -> _Output:
        return self._output if bounded is None or bounded is self.result else self._join(bounded)

    def _prepare(self, policy: SpillPolicy, call: ToolCall, is_error: bool) -> ToolResult | None:
        if policy.fits(call, *self._shape.seen(self._output)) or not (texts := self._take_apart()):
            return None
        others = [slot for slots in self._slots.values() for slot in slots if isinstance(slot, OtherBlock)]
        blocks = [TextBlock(text, label=label) for label, text in texts.items()]
        result = ToolResult(content=[*blocks, *others], is_error=is_error)
        # Only the framework's rendering may be too large, of a value whose JSON is short enough.
        if policy.fits(call, *self.as_sent(result)):
            self._output = self._join(result)
            return None
        return result

    def _take_apart(self) -> dict[str, str]:
        """Fill the slots, and return each channel's text and, apart from it, its JSON as one value."""
        texts = {}
        for channel, blocks in self._shape.split(self._output).items():
            plain = [b.text for b in blocks if isinstance(b, Text) and not b.is_json]
            values = [b.text for b in blocks if isinstance(b, Text) and b.is_json]
            json_label = f"{channel}-json" if plain else channel
            if plain:
                texts[channel] = "\n".join(plain)
            if values:
                texts[json_label] = values[0] if len(values) == 1 else f"[{','.join(values)}]"
            self._slots[channel] = [
                (json_label if b.is_json else channel, b) if isinstance(b, Text) else OtherBlock(b)
                for b in blocks
            ]
        return texts

    def _join(self, result: ToolResult) -> _Output:
        """Put each text where the first block with its label stood."""
        pending = {block.label: block.text for block in result.content if isinstance(block, TextBlock)}
        channels = {
            channel: [
                slot.value if isinstance(slot, OtherBlock) else slot[1].rebuild(pending.pop(slot[0]))
                for slot in slots
                if isinstance(slot, OtherBlock) or slot[0] in pending
            ]
            for channel, slots in self._slots.items()
        }
        return self._shape.join(self._output, channels)
