"""Which of a result's texts are saved together, and how their replacements go back into it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dsh.spill_policy._limits import Limits
from dsh.spill_policy._result import OtherBlock, TextBlock, ToolResult
from dsh.spill_policy._wording import defuse
from dsh.spill_policy.preview._content import Content, TextContent
from dsh.spill_policy.text import decode, encode

AsSent = Callable[[ToolResult], Sequence[str]]


@dataclass(frozen=True)
class Plan:
    """By label: what to save, and what stays inline beside it."""

    saved: Mapping[str, Content]
    kept: Mapping[str, str] = field(default_factory=dict)
    as_sent: Callable[[Mapping[str, str]], Sequence[str]] = lambda texts: list(texts.values())
    """Returns what the model would get, given a text for each label."""


def texts_of(result: ToolResult) -> list[str]:
    return [block.text for block in result.content if isinstance(block, TextBlock)]


def plans(result: ToolResult, limits: Limits, batch_size: int, as_sent: AsSent) -> Iterator[Plan]:
    """Yield the best plan first: an artifact per label. The last has one artifact, and so one notice."""

    def sent(texts: Mapping[str, str]) -> Sequence[str]:
        return as_sent(with_texts(result, texts))

    groups: dict[str, list[str]] = {}
    for block in result.content:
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
        if saved := {label: TextContent(text) for label, text in texts.items() if label not in kept}:
            yield Plan(saved, kept, sent)
    yield Plan({next(iter(groups)): TextContent("\n".join(texts_of(result)))}, as_sent=sent)


def with_texts(result: ToolResult, texts: Mapping[str, str]) -> ToolResult:
    """Put each text where the first block with its label stood, and drop the other text blocks."""
    pending = dict(texts)
    content: list[TextBlock | OtherBlock] = []
    for block in result.content:
        if isinstance(block, OtherBlock):
            content.append(block)
        elif block.label in pending:
            content.append(replace(block, text=pending.pop(block.label)))
    return replace(result, content=content)
