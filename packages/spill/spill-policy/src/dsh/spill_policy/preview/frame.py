"""Sets a summary of the whole content between its head and its tail."""

from dsh.spill_policy.preview import phrases
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import Preview
from dsh.spill_policy.preview.head_tail import around_gap, ends, head_tail, room_beside_gap
from dsh.spill_policy.text import clip_head, decode, encode, strip_escapes

MIN_ENDS = 120
"""The bytes that are kept for the head and the tail together, however long the summary."""


def size(text: str) -> int:
    return len(encode(text))


def room(content: Content, budget: int) -> int:
    """Return what a budget leaves for the two ends and the summary's lines, each with its newline."""
    return room_beside_gap(content, budget) - len("[]")


def shorten(text: str, limit: int) -> str:
    """Return `text`, or its start and a mark, in at most `limit` bytes."""
    data = encode(text[: limit + 1])
    return (
        decode(data)
        if len(data) <= limit
        else decode(clip_head(data, limit - size(phrases.CUT))) + phrases.CUT
    )


def framed(content: Content, budget: int, summary: list[str], most: int | None = None) -> Preview:
    """Give the two ends what the summary leaves of the budget, up to `most` bytes."""
    left = room(content, budget) - sum(size(line) + 1 for line in summary)
    if left < MIN_ENDS or content.size <= budget:
        return head_tail(content, budget)
    return assemble(content, *ends(content, min(left, most or left)), summary)


def assemble(content: Content, head: bytes, tail: bytes, summary: list[str]) -> Preview:
    """Join the parts. The head and the tail must leave a gap between them."""
    joined = around_gap(content, head, tail, phrases.summary(summary) + "\n")
    return Preview(decode(strip_escapes(encode(joined.text))), joined.shown_bytes)
