"""The record that `on_spill` gets."""

from dataclasses import dataclass

from dsh.spill import SpillRef
from dsh.spill_policy._result import ToolCall


@dataclass(frozen=True, kw_only=True)
class SpillEvent:
    """What became of one oversized result. It holds none of the result's text."""

    call: ToolCall
    refs: tuple[SpillRef, ...]
    """The artifacts that hold the result, in the order of the notices. Empty if the spill failed."""
    bytes_in: int
    """The size of the result's text."""
    bytes_out: int
    """The size of the text that was returned. It equals `bytes_in` if the original stayed."""
    kind: str | None
    """What the preview took the largest text for, such as `"log"`. `None` if there is no preview."""
    seconds: float
    """How long the save and the preview took."""
    error: Exception | None
    """Why the spill failed, or `None`."""
