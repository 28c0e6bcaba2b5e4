"""Which of a result's texts are saved together, and how their replacements go back into it.

An oversized result or file offers its plans, best first. The first plan whose notices fit is carried out.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Protocol

from dsh.spill_policy._limits import Limits, joined_size
from dsh.spill_policy._result import AsSent, TextBlock, ToolResult, texts_of, with_texts
from dsh.spill_policy._wording import defuse
from dsh.spill_policy.preview._content import Content, FileContent, TextContent
from dsh.spill_policy.text import decode, encode

# Few notices are shorter. It spares us saving many artifacts whose notices clearly cannot fit.
_SHORT_NOTICE_BYTES = 160


@dataclass(frozen=True)
class Plan:
    """By label: what to save, and what stays inline beside it."""

    saved: Mapping[str, Content]
    kept: Mapping[str, str] = field(default_factory=dict)
    as_sent: Callable[[Mapping[str, str]], Sequence[str]] = lambda texts: list(texts.values())
    """Returns what the model would get, given a text for each label."""
    is_last: bool = True
    """Whether no plan follows. Then its notice alone may exceed a share of the turn, though not the cap."""
    already_shown: int = 0


class Original(Protocol):
    """What is to be replaced."""

    def plans(self, limits: Limits, batch_size: int) -> Iterator[Plan]:
        """Yield the best plan first. The last has one artifact, and so one notice."""

    def size(self) -> int:
        """Return the size of the text in stored bytes."""

    def fits(self, limits: Limits, max_bytes: int) -> bool:
        """Tell whether it is within `max_bytes` and the token cap as it is."""


@dataclass(frozen=True)
class OriginalResult:
    result: ToolResult
    as_sent: AsSent

    def plans(self, limits: Limits, batch_size: int) -> Iterator[Plan]:
        def sent(texts: Mapping[str, str]) -> Sequence[str]:
            return self.as_sent(with_texts(self.result, texts))

        groups: dict[str, list[str]] = {}
        for block in self.result.content:
            if isinstance(block, TextBlock):
                groups.setdefault(block.label, []).append(block.text)
        if len(groups) > 1:
            texts = {label: "\n".join(group) for label, group in groups.items()}
            # A short text beside a long one, such as a caption, is worth more inline than behind a locator.
            shares = 2 * len(texts)
            kept = {
                label: defuse(decode(encode(text)))
                for label, text in texts.items()
                if limits.allow([text], limits.target(batch_size) // shares)
                and limits.token_load([text]) * shares <= 1
            }
            saved = {label: TextContent(text) for label, text in texts.items() if label not in kept}
            if saved and len(saved) * _SHORT_NOTICE_BYTES <= limits.target(batch_size):
                yield Plan(saved, kept, sent, is_last=False)
        yield Plan({next(iter(groups)): TextContent("\n".join(texts_of(self.result)))}, as_sent=sent)

    def size(self) -> int:
        return joined_size(texts_of(self.result))

    def fits(self, limits: Limits, max_bytes: int) -> bool:
        return limits.allow(texts_of(self.result), max_bytes) and limits.allow(
            self.as_sent(self.result), max_bytes
        )


class OriginalFile:
    def __init__(self, file: BinaryIO, already_shown: int) -> None:
        self._size = file.seek(0, os.SEEK_END)
        if not 0 <= already_shown <= self._size:
            raise ValueError(
                f"already_shown must be from 0 to the file's size, {self._size}; got {already_shown}"
            )
        self._already_shown = already_shown
        self._content = FileContent(file)

    def plans(self, limits: Limits, batch_size: int) -> Iterator[Plan]:
        yield Plan({"result": self._content}, already_shown=self._already_shown)

    def size(self) -> int:
        return self._size

    def fits(self, limits: Limits, max_bytes: int) -> bool:
        return self._size <= max_bytes and limits.token_load([self._content.text()]) <= 1
