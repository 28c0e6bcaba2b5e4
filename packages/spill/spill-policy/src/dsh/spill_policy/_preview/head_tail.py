"""The two ends of the content, verbatim, cut at line boundaries where that wastes little."""

from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.draft import EMPTY, Preview
from dsh.spill_policy._wording import gap
from dsh.spill_policy.text import clip_head, clip_tail, decode, encode


def head_tail(content: Content, budget: int) -> Preview:
    size, lines = content.size, content.line_count
    if size <= budget and len(encode(whole := decode(content.read(0, size)))) <= budget:
        return Preview(whole, size)
    room = budget - len(gap(lines - 1, lines, (size, size))) - len("\n\n")
    if room <= 0:
        return EMPTY

    head = clip_head(content.read(0, room // 2 + 3), room // 2)
    if (end := head.rfind(b"\n") + 1) > len(head) // 2:
        head = head[:end]
    room -= len(encode(decode(head)))

    start = max(size - room - 3, len(head))
    tail = clip_tail(content.read(start, size - start), room)
    if not _starts_line(content, size - len(tail)) and (cut := tail.find(b"\n") + 1) <= len(tail) // 2:
        tail = tail[cut:]

    first, stop = len(head), size - len(tail)
    whole_lines = _starts_line(content, first) and _starts_line(content, stop)
    marker = gap(content.line_at(first), content.line_at(stop - 1), None if whole_lines else (first, stop))
    opening = decode(head) + ("" if _starts_line(content, first) else "\n")
    return Preview(f"{opening}{marker}\n{decode(tail)}", len(head) + len(tail))


def _starts_line(content: Content, offset: int) -> bool:
    return offset == 0 or content.read(offset - 1, 1) == b"\n"
