"""Markdown, reStructuredText and HTML: the headings with their places, and the start of each section.

`headings` reads the first two and `page` reads HTML, and `outline` lists what they find. For an intent, the
passages that match are quoted under their headings; those of a web page are given as text.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import STAMP
from dsh.spill_policy.preview._kinds.crashes import failure_lines, has_crash, is_generated
from dsh.spill_policy.preview._kinds.document.headings import Sections
from dsh.spill_policy.preview._kinds.document.outline import Outline
from dsh.spill_policy.preview._kinds.document.page import Page, is_html
from dsh.spill_policy.preview._kinds.plain import Parsed, Plain, opening
from dsh.spill_policy.preview._pieces import Piece, Quote, Reading

# Of a longer text, only the start is outlined, and the count of headings says "at least".
_MOST_BYTES = 2 * 2**20
_LATE_BYTES = 64 * 1024  # the first heading must stand within this
_HEAD_SHARE = 8  # the text's own opening gets one part in this many of the budget
_NEAR_BYTES = 400
_SCRIPT_WORTH = 0.25

_PAGE_END = re.compile(rb"</(?:html|body|div|main|article|section|table)>", re.IGNORECASE)
_SIGN = re.compile(rb"\n(?:#{1,6} |[-=~^*#]{3,}+ *\n)")
_LATE_SIGN = re.compile(rb"\n[ \r]?\n#{1,6} ")
# An item, a table's row, five words, a link, a directive, or Chinese or Japanese.
_SENTENCE = re.compile(
    rb"[ >]*+(?:[-*+] |\d+\. |\|.*\|\s*$|[^\s#/;%]\S*+(?: [^\s={}]++){4})"
    rb"|.*\]\(|\.\. |[^#/]{0,20}[\xe3-\xed]"
)
# What only source code has at the start of a line. It may hold a whole manual in a comment or a string.
_CODE = re.compile(
    rb"#!/|#\[=*\[|#(?:include|define|if)\b|/\*|//[/! ]|r?(?:\"{3}(?!\")|'{3}(?!'))"
    rb"|=(?:head\d|cut)|[\w-]+: [|>]-? *$"
    rb"|(?:def|class|function|sub) \w+.*[:{] *$|(?:package|use) \S+;|from \S+ import |import [\w.]+ *$"
)
# A line that speaks of an error, and does not report one.
_QUOTED = re.compile(rb"[\s>|`*+-]|\d+\. |#+ |.*`|[^\s:]+(?: [a-z]+,?){4}")


class DocumentKind:
    name = "document"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if is_html(opening(content)):
            return _read_page(content, max_bytes)
        sections = sections_of(content)
        return None if sections is None else _read_sections(content, sections, max_bytes)


def sections_of(content: Content) -> Sections | None:
    """Return the sections of a text that reads as Markdown or reST, and has two headings or more."""
    judged = 2 * len(opening(content))
    if not _SIGN.search(b"\n" + opening(content)):
        # A page's menus or a paper's abstract may come before the first heading.
        if not (late := _LATE_SIGN.search(content.read(0, _LATE_BYTES))):
            return None
        judged += late.start()
    if not _is_prose(Sections(Plain(content, 0, judged))):
        return None
    sections = Sections(Plain(content, 0, _MOST_BYTES))
    return sections if len(sections.headings) > 1 else None


def _is_prose(sections: Sections) -> bool:
    """Tell a document from code, where `#` starts a comment, and from a log with banners.

    Outside its fences and indented blocks, a document has no code, and is mostly sentences, lists and tables.
    """
    data, headings = sections.plain.data, sections.headings
    prose = other = at = 0
    for start, end in (*sorted(sections.fences + [heading[:2] for heading in headings]), (len(data), 0)):
        for line in data[at:start].split(b"\n"):
            if _CODE.match(line):
                return False
            if _SENTENCE.match(line) and not STAMP.match(line):
                prose += len(line) * (not line.startswith(b"    "))
            elif line[:1] not in b" \t<":
                other += len(line)
        at = end
    # Comments come in blocks, and headings do not.
    in_blocks = sum(
        above.end == below.start and above.level == below.level for above, below in pairwise(headings)
    )
    return prose > 2 * other and in_blocks * 4 < len(headings)


def _read_sections(content: Content, sections: Sections, max_bytes: int) -> Reading | None:
    parsed = Parsed(sections.plain, Sections, sections)

    def belongs(offset: int, line: bytes) -> bool:
        found = parsed.holding(offset)
        return bool(_QUOTED.match(line)) or (found is not None and found.is_fenced(found.plain.local(offset)))

    if has_crash(content, belongs):
        return None
    return _SectionsReading(content, parsed, max_bytes)


def _read_page(content: Content, max_bytes: int) -> Reading | None:
    start = max(content.size - _MOST_BYTES // 16, 0)
    end = max(
        (start + found.end() for found in _PAGE_END.finditer(content.read(start, content.size))),
        default=content.size,
    )
    first = opening(content).find(b"<")
    if has_crash(content, lambda offset, line: first <= offset < end):
        return None
    return _PageReading(content, Parsed(Plain(content, 0, _MOST_BYTES), Page), max_bytes)


class _SectionsReading(Reading):
    def __init__(self, content: Content, parsed: Parsed[Sections], max_bytes: int) -> None:
        outline, head = Outline(parsed.first), max_bytes // _HEAD_SHARE
        numbers = outline.headings(max_bytes)
        headings = [outline.heading(parsed.first, number) for number in numbers]
        head_end = content.cut_near(head)
        later = [number for number, note in zip(numbers, headings, strict=True) if note.end > head_end - 100]
        leads = outline.leads(later, max_bytes - 2 * head)
        failures = failure_lines(content) if is_generated(content) else []
        super().__init__(content, [*failures, Quote(0, head_end), *headings, *leads])
        self._parsed = parsed

    def around(self, offset: int) -> Sequence[Piece]:
        sections = self._parsed.holding(offset)
        if sections is None:
            return super().around(offset)
        above, end = sections.section_at(offset)
        start = above.end if above else 0
        # A match in a heading stands for the passage under it.
        parts = [
            replace(part, start=max(part.start, start), end=min(part.end, end), under=above)
            for part in super().around(min(max(offset, start + 1), self.content.size - 1))
            if part.end > start and part.start < end
        ]
        if above and (not parts or parts[0].start <= start + 1):
            parts[:1] = [Quote(above.start, parts[0].end if parts else start, under=above)]
        return parts


class _PageReading(Reading):
    def __init__(self, content: Content, parsed: Parsed[Page], max_bytes: int) -> None:
        self._outline = outline = Outline(parsed.first)
        numbers = outline.headings(max_bytes)
        headings = [outline.heading(parsed.first, number) for number in numbers]
        leads = list(outline.leads([*numbers, -1], max_bytes))
        super().__init__(content, [outline.preamble, *headings, *leads])
        self._parsed = parsed
        self._has_text = bool(leads)

    def around(self, offset: int) -> Sequence[Piece]:
        page = self._parsed.holding(offset)
        if page is None:
            return []
        at = page.plain.local(offset)
        if page.is_hidden(at):
            # A page may keep its data in a script.
            return [replace(part, weight=_SCRIPT_WORTH) for part in super().around(offset)]
        number, passages = page.around(at)
        notes = [self._outline.passage(page, number, *passage) for passage in passages]
        heading = self._outline.heading(page, number)
        is_first = not passages or passages[0][0] - page.plain.local(heading.end) < _NEAR_BYTES
        return [heading, *notes] if number >= 0 and is_first else notes

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """A page's ends are tags and scripts, so they stay short, unless it has no text to show."""
        return super().ends(min(max_bytes, 120) if self._has_text else max_bytes)
