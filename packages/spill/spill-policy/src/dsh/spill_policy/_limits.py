"""The size settings: their checks, and the budget that they give one call."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypedDict

from dsh.spill.provider import encode_chunks
from dsh.spill_policy._wording import locator_lines, notice
from dsh.spill_policy.text import encode

if TYPE_CHECKING:
    from dsh.spill_policy.preview._engine import Style

logger = logging.getLogger("dsh.spill_policy")

MIN_CAP = 1024
# A token cap must leave room for a notice like this one.
_TYPICAL_NOTICE = notice(
    10_000_000,
    100_000,
    9_999_000,
    locator_lines(
        "/var/lib/agent/.cache/dsh-spill/session-3f9a1c07e5b2d846/8c41e7d09b3a65f2-run_shell_command.txt",
        "Search it with spill_grep, or read parts with spill_read. "
        "If it is JSON, filter it with spill_query.",
    ),
)


class ToolOverrides(TypedDict, total=False):
    """The settings that `per_tool` can change for one tool. Those left out keep the policy's value."""

    max_inline_bytes: int
    max_inline_tokens: int | None
    preview_bytes: int | None
    preview: Literal["auto", "head-tail"] | Callable[[str, int], str]


def stored_size(text: str) -> int:
    return len(text) if text.isascii() else sum(map(len, encode_chunks(text)))


def joined_size(texts: Sequence[str]) -> int:
    """Return the stored size of the texts joined by newlines."""
    return sum(map(stored_size, texts)) + max(len(texts) - 1, 0)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The size settings for one tool."""

    max_inline_bytes: int
    max_inline_tokens: int | None
    max_turn_bytes: int | None
    preview_bytes: int | None
    preview: "Style"
    count_tokens: Callable[[str], int] | None

    def __post_init__(self) -> None:
        check_number("max_inline_bytes", self.max_inline_bytes, MIN_CAP)
        if self.max_turn_bytes is not None:
            check_number("max_turn_bytes", self.max_turn_bytes, MIN_CAP)
        if self.preview_bytes is not None:
            check_number("preview_bytes", self.preview_bytes, 1)
            if self.preview_bytes > self.max_inline_bytes:
                raise ValueError(f"preview_bytes must not exceed max_inline_bytes ({self.max_inline_bytes})")
        if not callable(self.preview) and self.preview not in ("auto", "head-tail"):
            raise ValueError(f'preview must be "auto", "head-tail" or a function, not {self.preview!r}')
        if self.max_inline_tokens is not None:
            if not callable(self.count_tokens):
                raise ValueError("max_inline_tokens needs count_tokens, a function from text to a number")
            least = self.count_tokens(_TYPICAL_NOTICE)
            if not isinstance(least, int):
                raise TypeError(f"count_tokens must return a number of tokens, not a {type(least).__name__}")
            check_number("max_inline_tokens", self.max_inline_tokens, max(least, 1))

    def overridden(self, tool_name: str, overrides: ToolOverrides) -> "Limits":
        try:
            if not isinstance(overrides, Mapping):
                raise TypeError(
                    f"give a mapping of settings, such as {{'max_inline_bytes': 4096}}, not {overrides!r}"
                )
            if unknown := overrides.keys() - ToolOverrides.__optional_keys__:
                known = ", ".join(sorted(ToolOverrides.__optional_keys__))
                raise ValueError(f"cannot override {', '.join(sorted(unknown))}; choose from {known}")
            merged: ToolOverrides = {**overrides}
            cap = merged.get("max_inline_bytes")
            if self.preview_bytes is not None and isinstance(cap, int):
                merged.setdefault("preview_bytes", min(self.preview_bytes, cap))
            return replace(self, **merged)
        except (TypeError, ValueError) as error:
            raise type(error)(f"per_tool[{tool_name!r}]: {error}") from None

    def threshold(self, batch_size: int) -> int:
        """The most bytes that stay inline."""
        if self.max_turn_bytes is None:
            return self.max_inline_bytes
        return min(self.max_inline_bytes, self.max_turn_bytes // batch_size)

    def target(self, batch_size: int) -> int:
        """The size to aim a replacement at."""
        return min(self.threshold(batch_size), self.preview_bytes or self.max_inline_bytes)

    def allow(self, texts: Sequence[str], max_bytes: int) -> bool:
        """Tell whether the texts, joined by newlines, are within `max_bytes` and the token cap."""
        # A character takes at least a byte, so a large result is refused without reading it.
        if sum(map(len, texts)) > max_bytes or joined_size(texts) > max_bytes:
            return False
        return self.max_inline_tokens is None or self.token_load(texts) <= 1

    def token_load(self, texts: Sequence[str]) -> float:
        """Return the texts' tokens as a share of the token cap."""
        if self.max_inline_tokens is None or self.count_tokens is None:
            return 0
        data = encode("\n".join(texts))
        try:
            return self.count_tokens(data.decode()) / self.max_inline_tokens
        except Exception:
            logger.warning("count_tokens failed, so each byte counts as a token", exc_info=True)
            return len(data) / self.max_inline_tokens


def check_number(name: str, value: int, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        reason = ", to leave room for the notice" if least > 1 else ""
        raise ValueError(f"{name} must be at least {least}{reason}; got {value}")
