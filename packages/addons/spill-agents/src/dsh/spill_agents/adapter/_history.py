"""Translates a request's tool results into the texts that `bound_history` takes, and its notes back.

All the text of a result is one entry. A note takes the place of the first text block, and the other text
blocks go. Images and the rest of the result stay.
"""

import logging
from collections.abc import Sequence
from typing import Generic

from dsh.spill_agents.adapter._shape import Channels, Output, Shape, Text
from dsh.spill_policy import ToolCall

logger = logging.getLogger("dsh.spill_agents")


class Clearing(Generic[Output]):
    """The steps around `bound_history`. `entries` is its input."""

    def __init__(self, results: Sequence[tuple[ToolCall, Output]], shape: Shape[Output]) -> None:
        self._outputs, self._shape = [output for _, output in results], shape
        self._channels = [self._split(call, output) for call, output in results]
        self.entries = [
            (call, _text(channels)) for (call, _), channels in zip(results, self._channels, strict=True)
        ]
        # A note's copy is built to be measured, and used again if it is sent.
        self._copies: dict[tuple[int, str], Output] = {}

    def as_sent(self, index: int, text: str) -> str:
        if not text or type(self._shape).as_sent is Shape.as_sent:
            return text
        return "\n".join(self._shape.as_sent(self._with_text(index, text)))

    def finish(self, texts: Sequence[str]) -> list[Output]:
        return [self._with_text(index, text) for index, text in enumerate(texts)]

    def _split(self, call: ToolCall, output: Output) -> Channels:
        try:
            return self._shape.split(output)
        except Exception:
            logger.warning("could not measure the output of %r", call.tool_name, exc_info=True)
            return {}

    def _with_text(self, index: int, text: str) -> Output:
        output = self._outputs[index]
        if text == self.entries[index][1]:
            return output
        if (index, text) not in self._copies:
            self._copies[index, text] = self._shape.join(output, _with_note(self._channels[index], text))
        return self._copies[index, text]


def _text(channels: Channels) -> str:
    return "\n".join([b.text for blocks in channels.values() for b in blocks if isinstance(b, Text)])


def _with_note(channels: Channels, note: str) -> Channels:
    pending = [note]
    return {
        channel: [
            block.rebuild(pending.pop()) if isinstance(block, Text) else block
            for block in blocks
            if pending or not isinstance(block, Text)
        ]
        for channel, blocks in channels.items()
    }
