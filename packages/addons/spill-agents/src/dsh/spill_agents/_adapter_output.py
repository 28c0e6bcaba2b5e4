"""Turns a framework's tool output into the policy's `ToolResult`, and the policy's answer back."""

import bisect
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from dsh.spill_policy import OtherBlock, SpillPolicy, TextBlock, ToolCall, ToolResult

logger = logging.getLogger("dsh.spill_agents")

_Output = TypeVar("_Output")

_NOTICE_OPENING = "[dsh-spill:"
_CUT = "\n[... more left out here ...]\n"
# The first words of an error usually say what failed.
_OPENING_CHARS = 200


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
        self._policy, self._call, self._output, self._shape = policy, call, output, shape
        self._slots: dict[str, list[tuple[str, Text] | OtherBlock]] = {}
        self.result: ToolResult | None = None
        try:
            if texts := self._texts_to_spill():
                others = [s for slots in self._slots.values() for s in slots if isinstance(s, OtherBlock)]
                blocks = [TextBlock(text, label=label) for label, text in texts.items()]
                self.result = ToolResult(content=[*blocks, *others], is_error=is_error)
        except Exception:
            # The framework decides what becomes of a value that cannot be rendered, as it would without us.
            logger.warning("could not measure the output of %r", call.tool_name, exc_info=True)

    def finish(self, bounded: ToolResult | None) -> _Output:
        if bounded is None or bounded is self.result:
            return self._output
        texts = {block.label: block.text for block in bounded.content if isinstance(block, TextBlock)}
        output = self._join(texts)
        return output if self._fits(output) else self._trim(texts)

    def _texts_to_spill(self) -> dict[str, str]:
        seen = self._shape.seen(self._output)
        if self._policy.fits(self._call, *seen):
            return {}
        texts = self._take_apart()
        if not texts or not self._policy.fits(self._call, *texts.values()):
            return texts
        # Only the framework's rendering is too large. It may be a value whose JSON is short enough.
        if self._fits(plain := self._join(texts)):
            self._output = plain
            return {}
        return {next(iter(texts)): "\n".join(seen)}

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

    def _join(self, texts: Mapping[str, str]) -> _Output:
        """Put each text where the first block with its label stood."""
        pending = dict(texts)
        channels = {
            channel: [
                slot.value if isinstance(slot, OtherBlock) else slot[1].rebuild(pending.pop(slot[0]))
                for slot in slots
                if isinstance(slot, OtherBlock) or slot[0] in pending
            ]
            for channel, slots in self._slots.items()
        }
        return self._shape.join(self._output, channels)

    def _fits(self, output: _Output) -> bool:
        return self._policy.fits(self._call, *self._shape.seen(output))

    def _trim(self, texts: Mapping[str, str]) -> _Output:
        """Shorten the previews until they fit with the framework's own quoting, or only notices remain."""

        def without(count: int) -> _Output:
            return self._join({label: _cut(text, count) for label, text in texts.items()})

        counts = range(max(map(len, texts.values())))
        return without(bisect.bisect_left(counts, True, key=lambda count: self._fits(without(count))))


def _cut(replacement: str, count: int) -> str:
    """Take `count` characters or more from the preview's head, which matters less than what follows it."""
    preview, opening, notice = replacement.partition(_NOTICE_OPENING)
    if not opening:
        return replacement
    rest = preview[_OPENING_CHARS + count :]
    if not rest.strip():
        return opening + notice
    head = preview[:_OPENING_CHARS]
    # Whole lines are better, where they are short.
    head = head.rpartition("\n")[0] or head
    rest = rest[rest.find("\n", 0, _OPENING_CHARS) + 1 :]
    return head + _CUT + rest + opening + notice
