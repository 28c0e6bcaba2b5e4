"""Finds the lines that break the pattern of a uniform log. This works in any language."""

from collections import Counter

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures.scan import THOROUGH_BYTES, formats_of, shapes_of, whole_lines

_LINES_PER_KEY = 20  # a log is uniform if it has this many lines for each shape, or for each format
_SAMPLE_BYTES = 16 * 1024
_MOST = 20


@once_per_content
def odd_lines(content: Content) -> list[int]:
    """Return the offsets of the lines whose shape or format occurs once, if nearly all others recur."""
    if content.size > THOROUGH_BYTES:
        return []
    for keys_of in (shapes_of, formats_of):
        sample = keys_of(content.read(content.size // 2 - _SAMPLE_BYTES // 2, _SAMPLE_BYTES))
        if len(set(sample[1:-1])) * _LINES_PER_KEY // 2 <= len(sample):
            break
    else:
        return []
    counts: Counter[bytes] = Counter()
    offsets: dict[bytes, int] = {}
    for offset, block in whole_lines(content):
        keys = keys_of(block)[:-1]
        counts.update(keys)
        if len(counts) * _LINES_PER_KEY > content.line_count:
            return []
        if singles := {key for key in set(keys) if counts[key] == 1}:
            for key, line in zip(keys, block.split(b"\n"), strict=False):
                if key in singles and line.strip():
                    offsets[key] = offset
                offset += len(line) + 1
    odd = [offset for key, offset in offsets.items() if counts[key] == 1]
    return odd if len(odd) <= _MOST else []
