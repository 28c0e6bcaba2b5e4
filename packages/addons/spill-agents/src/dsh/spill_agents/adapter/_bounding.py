"""Translates a framework's result into the policy's `ToolResult`, and the policy's answer back.

Each channel's text blocks become one labelled text. The place of every block is remembered, so that a
replacement goes where the first block with its label stood and the other blocks keep their order.
"""

import logging
from typing import Generic

from dsh.spill_agents.adapter._shape import Output, Shape, Text
from dsh.spill_policy import OtherBlock, SpillPolicy, TextBlock, ToolCall, ToolResult

logger = logging.getLogger("dsh.spill_agents")


class Bounding(Generic[Output]):
    """The steps around `post_execute`. `result` is its input, or `None` if nothing is to be saved."""

    def __init__(
        self, policy: SpillPolicy, call: ToolCall, output: Output, shape: Shape[Output], is_error: bool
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
        return self._shape.as_sent(self._join(result))

    def finish(self, bounded: ToolResult | None) -> Output:
        return self._output if bounded is None or bounded is self.result else self._join(bounded)

    def _prepare(self, policy: SpillPolicy, call: ToolCall, is_error: bool) -> ToolResult | None:
        if policy.fits(call, *self._shape.as_sent(self._output)) or not (texts := self._take_apart()):
            return None
        others = [slot for slots in self._slots.values() for slot in slots if isinstance(slot, OtherBlock)]
        blocks = [TextBlock(text, label=label) for label, text in texts.items()]
        result = ToolResult(content=[*blocks, *others], is_error=is_error)
        # The framework's form of a value may be too large while its JSON fits. Then the JSON is sent.
        if policy.fits(call, *self.as_sent(result)):
            self._output = self._join(result)
            return None
        return result

    def _take_apart(self) -> dict[str, str]:
        """Record each block's place. Return each channel's plain text, and its JSON as one value."""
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

    def _join(self, result: ToolResult) -> Output:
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
