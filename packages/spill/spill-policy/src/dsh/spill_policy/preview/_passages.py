"""Splits any text into passages, and those into sentences or lines, around a given offset.

Cuts fall near the multiples of a fixed size, so every offset in a passage gives the same passage.
"""

import re

from dsh.spill_policy.preview._content import Content

_PASSAGE_BYTES = 900
_PART_BYTES = 100
_LONGEST_PART = 480
# The end of a line, as it is or as JSON spells it, or of a sentence.
_BORDER = re.compile(rb"\n+|(?:\\n)+|[.?!] (?=[A-Z\"(])|\xe3\x80\x82")


def passage_around(content: Content, offset: int) -> list[int]:
    """Return the offsets where the passage's parts start, and where the last one ends."""
    cell = offset - offset % _PASSAGE_BYTES
    start, end = _border(content, cell), _border(content, cell + _PASSAGE_BYTES)
    if offset < start:
        start, end = _border(content, cell - _PASSAGE_BYTES), start
    data, cuts = content.read(start, end - start), [start]
    while end - cuts[-1] > _PART_BYTES * 3 // 2:
        at = cuts[-1] - start
        if border := _BORDER.search(data, at + _PART_BYTES, at + _LONGEST_PART):
            cuts.append(start + border.end())
        elif end - cuts[-1] > _LONGEST_PART:
            cuts.append(content.cut_near(cuts[-1] + _LONGEST_PART * 3 // 4))
        else:
            break
    return cuts if cuts[-1] == end else [*cuts, end]


def _border(content: Content, offset: int) -> int:
    """Return the first good place to cut at or after `offset`."""
    if not 0 < offset < content.size:
        return min(max(offset, 0), content.size)
    border = _BORDER.search(content.read(offset, _LONGEST_PART))
    return offset + border.end() if border else content.cut_near(offset + _LONGEST_PART // 2)
