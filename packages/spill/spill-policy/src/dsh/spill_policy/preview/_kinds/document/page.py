"""Reads HTML as text: the title, the headings, and passages without tags, scripts or style.

The standard library's parser is too slow for large pages. Here whatever is not shown is overwritten with
NULs, so that offsets stay as they are, and tags are taken out of only the few passages that are asked for.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

from dsh.spill_policy.preview._kinds.document.headings import Heading
from dsh.spill_policy.preview._kinds.plain import Plain, label
from dsh.spill_policy.text import decode, encode

_TITLE_BYTES = 100
_MOST_HEADINGS = 4000
_CELL = 1500
_LEAD_CELLS = 40
_PASSAGE_BYTES = 400

# Up to a few lines may come first, such as an HTTP response's headers.
_HTML = re.compile(
    rb"(?>[^<\n]{0,400}\n){0,40}+[^<\n\"'`]{0,80}+(?><\?xml[^>]*+>\s*+|<!--(?s:.*?)-->\s*+){0,4}+"
    rb"<(?:!doctype html|html|head|body|meta|div|main|article|section|h1|p(?=>.*</p>\s*<)|table)[\s>]",
    re.IGNORECASE,
)
_MARKDOWN = re.compile(rb"\n#{1,3} \S.*\n ?\n")
_HIDDEN = re.compile(
    rb"<(?:(script|style|svg|template|title)\b(?![^<>]*/>)(?>[^<]++|<(?!/\1))*+(?:<[^<>]*+>)?"
    rb"|!--(?>[^-]++|-(?!->))*+(?:-->)?)",
    re.IGNORECASE,
)
_HEADING = re.compile(rb"<[hH]([1-6])\b[^<>]*+>((?>[^<]++|<(?!/?[hH][1-6])){0,200}+)(?:</[hH]\d>)?")
_TITLE = re.compile(rb"<title\b[^<>]*+>([^<]*+)", re.IGNORECASE)
_BLOCK = re.compile(rb"<(?:p|div|li|tr|br|hr|d[dt]|pre|h\d|section|article|main|blockquote|option)\b", re.I)
# The first group marks a tag that starts a block, and the second one that parts words.
_TAG = re.compile(
    rb"(?:(" + _BLOCK.pattern + rb")|(</?(?:t[dh]|button|label)\b|</a(?=><a))|<[/!?]?+[a-z])"
    rb"(?>[^<>\"=]++|=\"[^\"<]*+\"|[\"=])*+>?",
    re.IGNORECASE,
)
_MASKS = {1: b"\x01", 2: b" ", None: b""}
_LINK = re.compile(rb"<(a|button|option)\b[^<>]*+>(?>[^<]++|<(?!/\1>|\1\b))*+", re.IGNORECASE)
# In masked text, \x01 stands where a block starts. A passage takes 60 bytes of text, and then goes on to the
# end of its block or sentence, or after 240 more to the end of a word.
_PASSAGE = re.compile(
    rb"[^\0\x01\s](?>[\0\x01\s]*+[^\0\x01\s]){0,60}+"
    rb"(?>\0*+(?!(?<=[.?!])\s|(?<=\xe3\x80\x82))[^\0\x01]){0,240}+"
    rb"(?>(?<!\xe3\x80\x82)[^\0\x01\s]){0,30}+[\x80-\xbf]*+"
)


def is_html(opening: bytes) -> bool:
    """Markdown may open with some tags too."""
    return bool(_HTML.match(opening)) and not _MARKDOWN.search(opening)


class Page:
    """Offsets are places in the plain text."""

    def __init__(self, plain: Plain) -> None:
        self.plain = plain
        self._data = _HIDDEN.sub(lambda hidden: bytes(len(hidden[0])), plain.data)
        self.title = _text(found[1][:1000], _TITLE_BYTES * 2) if (found := _TITLE.search(plain.data)) else ""
        marks = list(islice(_HEADING.finditer(self._data), _MOST_HEADINGS))
        self.is_whole = plain.is_whole and len(marks) < _MOST_HEADINGS
        titles = (_text(_TAG.sub(b"", mark[2][:2000]), _TITLE_BYTES).strip("#¶ ") for mark in marks)
        self.headings = [
            Heading(*mark.span(), int(mark[1]), title)
            for mark, title in zip(marks, titles, strict=True)
            if title
        ]

    def lead(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Yield the first passages of a section, without those that are mostly links, as menus are."""
        for _ in range(_LEAD_CELLS):
            while start < end and not self._data[start : start + _CELL].strip(b"\0"):
                start += _CELL
            if start >= end:
                return
            after = min(self._border(start + _CELL), end)
            links = _masked(_LINK.sub(lambda link: bytes(len(link[0])), self._data[start:after][: 4 * _CELL]))
            for first, last, text in self._passages(start, after):
                if len(
                    b"".join(links[first - start : last - start].split()).translate(None, b"\0\x01")
                ) * 3 > len(text):
                    yield first, last, text
            start = after

    def is_hidden(self, at: int) -> bool:
        return self._data[at : at + 1] == b"\0"

    def around(self, at: int) -> tuple[int, list[tuple[int, int, str]]]:
        """Return the number of the heading above a place, or -1, and the passages near it."""
        number = bisect_right(self.headings, at, key=lambda heading: heading.start) - 1
        low = self.headings[number].end if number >= 0 else 0
        high = self.headings[number + 1].start if number + 1 < len(self.headings) else len(self._data)
        cell = low + max(at - low, 0) // _CELL * _CELL
        if cell > low and at < self._border(cell):
            cell -= _CELL
        start = self._border(cell) if cell > low else low
        return number, list(self._passages(start, min(self._border(cell + _CELL), high)))

    def _border(self, at: int) -> int:
        """Return a place to cut at or after `at`: the start of a block, or else outside any tag."""
        if found := _BLOCK.search(self._data, at, at + _CELL // 2):
            return found.start()
        if self._data.rfind(b"<", 0, at) > self._data.rfind(b">", 0, at):
            return self._data.find(b">", at) + 1 or len(self._data)
        return self._data.find(b" ", at, at + 40) + 1 or at

    def _passages(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        masked = _masked(self._data[start : min(end, start + 4 * _CELL)])
        for found in _PASSAGE.finditer(masked):
            if text := _text(found[0].replace(b"\x01", b" "), _PASSAGE_BYTES):
                yield start + found.start(), start + found.end(), text


def _masked(data: bytes) -> bytes:
    return _TAG.sub(lambda tag: _MASKS[tag.lastindex].ljust(len(tag[0]), b"\0"), data)


def _text(data: bytes, limit: int) -> str:
    text = decode(data.replace(b"\0", b""))
    # `unescape` cannot take a character's number if that has thousands of digits.
    return label(encode(html.unescape(text[:2000]).replace("\xa0", " ")), limit)
