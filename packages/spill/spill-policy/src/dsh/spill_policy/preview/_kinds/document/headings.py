"""Finds the headings of Markdown and reStructuredText, and the passages under them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from dsh.spill_policy.preview._kinds.plain import Plain, label
from dsh.spill_policy.preview._pieces import Quote

_TITLE_BYTES = 100
_MOST_MARKS = 8000
_LEAD_REACH = 1500

# A fence with what it holds, a heading with hashes, or an underline.
_MARK = re.compile(
    rb"\n(?:[ ]{0,8}(?P<fence>```+|~~~+(?=[ ]?\w))[^`\n]*+(?>\n(?![ ]{0,12}(?P=fence)).*+)*+(?:\n.*+)?"
    rb"|(?P<hashes>#{1,6})[ ]++(?P<title>\S.*+)"
    rb"|(?P<rule>(?P<sign>[-=~^*\"'+#])(?>(?P=sign)){2,}+)[ ]*+(?=\n))"
)
# A paragraph that is not a directive, a tag, a table, a comment, a quotation, a badge or a link's target.
_PROSE = re.compile(
    rb"^[ ]{0,3}+(?!\.\. |[<|:#>=+]|\[?!\[|\[.*\]: |```|---)(?=.*?[\w\x80-\xff])\S.*\n"
    rb"(?:[ ]{0,4}[^\s`].*\n)*",
    re.MULTILINE,
)
# A fence around the whole document is no code block.
_WRAPPED = re.compile(rb"```+(?:markdown|md|rst| *\n(?=# .*\n *\n))")
_LINK = re.compile(rb"\[([^\[\]]*)\]\([^()\s]*\)")


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


class Sections:
    """Offsets are places in the plain text."""

    def __init__(self, plain: Plain) -> None:
        self.plain = plain
        self.headings: list[Heading] = []
        self.fences: list[tuple[int, int]] = []
        self.is_whole = plain.is_whole
        self._has_stopped = False
        self._parents: list[int] = []
        self._find(plain.data)

    def lead(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Yield the first paragraphs of a section, without code, tables or markup."""
        for found in _PROSE.finditer(self.plain.data, start, min(end, start + _LEAD_REACH)):
            if not self.is_fenced(found.start()):
                yield *found.span(), label(_LINK.sub(rb"\1", found[0]), _LEAD_REACH)

    def is_fenced(self, at: int) -> bool:
        before = bisect_right(self.fences, (at, len(self.plain.data)))
        return before > 0 and at < self.fences[before - 1][1]

    def section_at(self, offset: int) -> tuple[Quote | None, int]:
        """Return the heading above a stored offset, under its own headings, and the offset of the next."""
        after = bisect_right(self.headings, self.plain.local(offset), key=lambda heading: heading.start)
        is_last = after == len(self.headings)
        end = self.plain.content.size if is_last else self.plain.stored(self.headings[after].start)
        # Where the search for headings stopped early, the last one found may be far above.
        return self._quote(-1 if is_last and self._has_stopped else after - 1), end

    def _quote(self, number: int) -> Quote | None:
        if number < 0:
            return None
        start, end, _, title = self.headings[number]
        stored = self.plain.stored
        return Quote(
            stored(start), stored(end), under=self._quote(self._parents[number]), name=title.strip("`")
        )

    def _find(self, data: bytes) -> None:
        styles: dict[tuple[bytes, bool], int] = {}
        for count, mark in enumerate(_MARK.finditer(b"\n" + data, bool(_WRAPPED.match(data)))):
            # The newline put in front makes these the offsets of the line's start and of the next line's.
            start, end = mark.span()
            if count == _MOST_MARKS:
                self.is_whole, self._has_stopped = False, True
                return
            if mark["fence"]:
                self.fences.append((start, end))
            elif mark["hashes"]:
                self._add(start, end, len(mark["hashes"]), mark["title"].rstrip(b" #"))
            else:
                *before, title, _ = [b"", b"", b"", *data[max(start - 400, 0) : start].split(b"\n")][-4:]
                has_overline = before[-1].rstrip() == mark["rule"]
                is_apart = has_overline or not before[-1].strip() or before[-1].startswith(b".. _")
                if is_apart and re.match(
                    rb" *[\w`:\x80-\xff]" if has_overline else rb"(?!```)[\w`:.\x80-\xff]", title
                ):
                    # reStructuredText gives each style of underline the level at which it first appears.
                    level = styles.setdefault((mark["sign"], has_overline), len(styles) + 1)
                    self._add(start - len(title) - 1, end, level, title)

    def _add(self, start: int, end: int, level: int, title: bytes) -> None:
        parent = len(self.headings) - 1
        while parent >= 0 and self.headings[parent].level >= level:
            parent = self._parents[parent]
        self._parents.append(parent)
        self.headings.append(Heading(start, end, level, label(_LINK.sub(rb"\1", title[:1000]), _TITLE_BYTES)))
