"""Where to cut the head and the tail of a text."""

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.text import clip_head, clip_tail, decode, encode


def head_and_tail(content: Content, max_bytes: int) -> tuple[int, int]:
    """Return where the head ends and the tail starts. They are whole lines, unless that wastes over half."""
    head = clip_head(content.read(0, max_bytes // 2 + 3), max_bytes // 2)
    if (end := head.rfind(b"\n") + 1) > len(head) // 2:
        head = head[:end]
    left = max_bytes - len(encode(decode(head)))
    start = max(content.size - left - 3, len(head))
    tail = clip_tail(content.read(start, content.size - start), left)
    if not content.starts_line(content.size - len(tail)) and (cut := tail.find(b"\n") + 1) <= len(tail) // 2:
        tail = tail[cut:]
    return len(head), content.size - len(tail)
