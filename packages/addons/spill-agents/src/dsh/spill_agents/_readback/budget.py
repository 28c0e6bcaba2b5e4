"""How large an answer may be, under the tools' own cap and a policy's.

Bytes are known beforehand. Tokens are not, so an answer is written, measured, and written again with less
room if it is over.
"""

from bisect import bisect_left
from dataclasses import dataclass

from dsh.spill import CallId
from dsh.spill_agents._readback.page import size_of
from dsh.spill_policy import SpillPolicy, ToolCall

# With no tool's name, neither `per_tool` nor `skip_tools` applies.
_ANY_CALL = ToolCall(session_id=None, tool_name="", call_id=CallId(""))
# The start of an answer that fits is found to one part in this many.
_PARTS = 512


@dataclass(frozen=True)
class Budget:
    max_bytes: int
    policy: SpillPolicy | None

    def cap(self, batch_size: int) -> int:
        """Return the most bytes for one of a turn's `batch_size` answers."""
        if self.policy is None:
            return self.max_bytes
        cap, turn = min(self.max_bytes, self.policy.max_inline_bytes), self.policy.max_turn_bytes
        return cap if turn is None else min(cap, turn // batch_size)

    def fits(self, text: str, batch_size: int) -> bool:
        return size_of(text) <= self.cap(batch_size) and (
            self.policy is None or self.policy.fits(_ANY_CALL, text)
        )

    def excess(self, text: str, batch_size: int) -> int:
        """Return about how many bytes must go for `text` to fit."""
        cuts = [len(text) * part // _PARTS for part in range(_PARTS)]
        over = bisect_left(cuts, True, 1, key=lambda cut: not self.fits(text[:cut], batch_size))
        return size_of(text[cuts[over - 1] :])
