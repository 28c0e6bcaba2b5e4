"""Sets a summary of the whole content between its head and its tail."""

from dsh.spill_policy._preview import phrases
from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.draft import Preview
from dsh.spill_policy._preview.head_tail import head_tail
from dsh.spill_policy._wording import gap
from dsh.spill_policy.text import clip_head, clip_tail, decode, encode

MIN_ENDS = 120
"""The bytes that are kept for the head and the tail together, however long the summary."""


def size(text: str) -> int:
    return len(encode(text))


def room(content: Content, budget: int) -> int:
    """Return what a budget leaves for the two ends and the summary's lines, each with its newline."""
    lines = content.line_count
    return budget - len(gap(lines - 1, lines, (content.size, content.size))) - len("\n\n[]")


def shorten(text: str, limit: int) -> str:
    """Return `text`, or its start and a mark, in at most `limit` bytes."""
    data = encode(text[: limit + 1])
    return (
        decode(data)
        if len(data) <= limit
        else decode(clip_head(data, limit - size(phrases.CUT))) + phrases.CUT
    )


def ends(content: Content, budget: int) -> tuple[bytes, bytes]:
    """Return a head and a tail that share a budget, in whole lines where that wastes little."""
    head = clip_head(content.read(0, budget // 2 + 3), budget // 2)
    if (end := head.rfind(b"\n") + 1) > len(head) // 2:
        head = head[:end]
    left = budget - size(decode(head))
    start = max(content.size - left - 3, len(head))
    tail = clip_tail(content.read(start, content.size - start), left)
    cut = tail.find(b"\n") + 1
    return head, tail[cut:] if cut <= len(tail) // 2 else tail


def framed(content: Content, budget: int, summary: list[str], most: int | None = None) -> Preview:
    """Give the two ends what the summary leaves of the budget, up to `most` bytes."""
    left = room(content, budget) - sum(size(line) + 1 for line in summary)
    if left < MIN_ENDS or content.size <= budget:
        return head_tail(content, budget)
    return assemble(content, *ends(content, min(left, most or left)), summary)


def assemble(content: Content, head: bytes, tail: bytes, summary: list[str]) -> Preview:
    """Join the parts. The head and the tail must leave a gap between them."""
    first, stop = len(head), content.size - len(tail)
    whole = head.endswith(b"\n") and content.read(stop - 1, 1) == b"\n"
    marker = gap(content.line_at(first), content.line_at(stop - 1), None if whole else (first, stop))
    opening = decode(head).removesuffix("\n")
    text = f"{opening}\n{marker}\n{decode(encode(phrases.summary(summary)))}\n{decode(tail)}"
    return Preview(text, len(head) + len(tail))
