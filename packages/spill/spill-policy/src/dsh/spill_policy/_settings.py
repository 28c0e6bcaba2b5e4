"""A policy's settings, checked once and then read by the code that spills."""

import inspect
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dsh.spill import SpillRef
from dsh.spill_policy._events import SpillEvent
from dsh.spill_policy._limits import MIN_CAP, Limits, check_number
from dsh.spill_policy._result import ToolCall

if TYPE_CHECKING:
    from dsh.spill_policy.preview import Kind

logger = logging.getLogger("dsh.spill_policy")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`SpillPolicy` describes each of these."""

    limits: Limits
    per_tool: Mapping[str, Limits]
    skip_tools: frozenset[str]
    max_history_bytes: int | None
    keep_tools: frozenset[str]
    use_intent: bool
    kinds: "tuple[Kind, ...]"
    hint: Callable[[SpillRef], str] | None
    save_timeout: float | None
    on_failure: Literal["inline", "preview"]
    on_spill: Callable[[SpillEvent], object] | None

    def __post_init__(self) -> None:
        if self.max_history_bytes is not None:
            check_number("max_history_bytes", self.max_history_bytes, MIN_CAP)
        for kind in self.kinds:
            if isinstance(kind, type) or not (hasattr(kind, "name") and hasattr(kind, "read")):
                raise TypeError(
                    f"kinds takes objects with a name and a read method, as in [MyKind()], not {kind!r}"
                )
        if self.hint is not None and not callable(self.hint):
            raise TypeError("hint must be a function that takes a SpillRef and returns text")
        if self.save_timeout is not None and not self.save_timeout > 0:
            raise ValueError(
                f"save_timeout must be a positive number of seconds or None, not {self.save_timeout}"
            )
        if self.on_failure not in ("inline", "preview"):
            raise ValueError(f'on_failure must be "inline" or "preview", not {self.on_failure!r}')
        if self.on_spill is not None and (
            not callable(self.on_spill) or inspect.iscoroutinefunction(self.on_spill)
        ):
            raise TypeError("on_spill must be a plain function, not an async one, that takes a SpillEvent")

    def limits_for(self, call: ToolCall) -> Limits:
        return self.per_tool.get(call.tool_name, self.limits)

    def hint_for(self, ref: SpillRef) -> str:
        if self.hint is not None:
            try:
                return self.hint(ref)
            except Exception:
                logger.warning("the hint function failed, so the store's hint is used", exc_info=True)
        return ref.retrieval_hint


def tool_names(setting: str, names: Collection[str]) -> frozenset[str]:
    if isinstance(names, str):
        raise TypeError(f"{setting} takes a collection of names, such as [{names!r}]")
    return frozenset(names)
