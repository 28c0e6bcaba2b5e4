"""The two ends of the content, verbatim, cut at line boundaries where that wastes little."""

from dsh.spill_policy._wording import gap
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import EMPTY, Preview
from dsh.spill_policy.text import clip_head, clip_tail, decode, encode


def head_tail(content: Content, budget: int) -> Preview:
    size = content.size
    if size <= budget and len(encode(whole := decode(content.read(0, size)))) <= budget:
        return Preview(whole, size)
    room = room_beside_gap(content, budget)
    return around_gap(content, *ends(content, room)) if room > 0 else EMPTY


def room_beside_gap(content: Content, budget: int) -> int:
    """Return what a budget leaves beside the longest marker that a gap could need."""
    lines = content.line_count
    return budget - len(gap(lines - 1, lines, (content.size, content.size))) - len("\n\n")


def ends(content: Content, budget: int) -> tuple[bytes, bytes]:
    """Return a head and a tail that share a budget, in whole lines where that wastes little."""
    head = clip_head(content.read(0, budget // 2 + 3), budget // 2)
    if (end := head.rfind(b"\n") + 1) > len(head) // 2:
        head = head[:end]
    left = budget - len(encode(decode(head)))
    start = max(content.size - left - 3, len(head))
    tail = clip_tail(content.read(start, content.size - start), left)
    if (
        not _starts_line(content, content.size - len(tail))
        and (cut := tail.find(b"\n") + 1) <= len(tail) // 2
    ):
        tail = tail[cut:]
    return head, tail


def around_gap(content: Content, head: bytes, tail: bytes, between: str = "") -> Preview:
    """Join the head, a marker, any lines `between` and the tail. The ends must leave a gap."""
    first, stop = len(head), content.size - len(tail)
    whole_lines = _starts_line(content, first) and _starts_line(content, stop)
    marker = gap(content.line_at(first), content.line_at(stop - 1), None if whole_lines else (first, stop))
    opening = decode(head) + ("" if _starts_line(content, first) else "\n")
    return Preview(f"{opening}{marker}\n{between}{decode(tail)}", len(head) + len(tail))


def _starts_line(content: Content, offset: int) -> bool:
    return offset == 0 or content.read(offset - 1, 1) == b"\n"
