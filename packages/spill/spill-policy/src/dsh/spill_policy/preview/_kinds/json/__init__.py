"""JSON as tools send it: one value or a sequence, alone or among other lines, or as a Python repr.

`document` finds it, and `index` reads it. `summary` chooses what to show of it, after the `failures`.
`records` gives the record at an offset, and `strings` looks into a log or a page that a string holds.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._kinds.json.document import Document, find_document
from dsh.spill_policy.preview._kinds.json.failures import failed_records
from dsh.spill_policy.preview._kinds.json.records import Records
from dsh.spill_policy.preview._kinds.json.strings import failures_in_strings, headings_in_strings
from dsh.spill_policy.preview._kinds.json.summary import Summary
from dsh.spill_policy.preview._kinds.json.syntax import python
from dsh.spill_policy.preview._kinds.json.values import is_blob, opened, size_of
from dsh.spill_policy.preview._kinds.rows import first_pieces, other_lines
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading

__all__ = ["JsonKind", "json_records"]

_SHORT_ENDS = 80
_BORDER = re.compile(rb"[,\n{}]")
_MOST_STRINGS = 200


class JsonKind:
    name = "json"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        document = find_document(content)
        return None if document is None else _JsonReading(content, document, max_bytes)


def json_records(content: Content) -> tuple[str, Iterator[str]] | None:
    """Return the name of the content's form and its values as JSON, if it is JSON."""
    if (document := find_document(content, whole=True)) is None:
        return None
    is_python = document.root.syntax is python()
    return wording.name(is_python, document.is_sequence, bool(document.others)), document.values()


class _JsonReading(Reading):
    unit = "record"

    def __init__(self, content: Content, document: Document, max_bytes: int) -> None:
        value, is_python = opened(document.root.value), document.root.syntax is python()
        self._document, self._records = document, Records(document)
        # If long strings are most of the text, the head and the tail show them best.
        strings = [text for text in _strings(value) if size_of(text) > max_bytes // 2]
        self._has_blob = any(map(is_blob, strings))
        self._is_text = not self._has_blob and 2 * sum(map(size_of, strings)) > content.size
        if self._is_text:
            self.unit = "passage"

        if document.broken_at is None:
            title = Note(wording.title(is_python, document.is_sequence), urgent=True)
        else:
            title = Note(wording.broken_title(is_python, document.broken_at), urgent=True)
        failed, others = other_lines(content, document.others)
        failures: Iterable[Piece] = chain(failed, failed_records(document, self._records, title))
        if self._is_text:
            failures = chain(failures, failures_in_strings(content, title))
        prose = 20 if self._is_text and len(strings) == 1 else max(max_bytes // 8, 80)
        urgent = list(first_pieces(failures, max_bytes // 3))
        shown = {wording.path_in(piece.text) for piece in urgent if isinstance(piece, Note)}
        summary = Summary(max_bytes, prose, shown).notes(value, title)
        # An intent is often loose, so the cursors and the first records are shown whatever matches it.
        first = chain(first_pieces(others, max_bytes // 8), first_pieces(summary, max_bytes // 4))
        first = chain(urgent, (replace(each, urgent=True) for each in first))
        headings = headings_in_strings(content, max_bytes // 2) if self._is_text else ()
        super().__init__(content, chain(first, headings, summary, others))

    def around(self, offset: int) -> Sequence[Piece]:
        root = self._document.root
        if not root.start <= offset < root.end or any(
            start <= offset < end for start, end in self._document.others
        ):
            return super().around(offset)
        return self._records.around(offset)

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        # The ends of JSON say little that the notes do not, so they get only what room is left over.
        is_short = self._has_blob or max_bytes < 4 * _SHORT_ENDS
        head, tail = super().ends(min(max_bytes, _SHORT_ENDS) if is_short else max_bytes)
        # A cut between two members leaves no half of an id that could be taken for the whole.
        before = self.content.read(max(head.end - _SHORT_ENDS, 0), min(head.end, _SHORT_ENDS))
        after = self.content.read(tail.start - 1, _SHORT_ENDS)[:-1]
        head_cut, tail_cut = _BORDER.search(before[::-1]), _BORDER.search(after)
        return [
            Quote(0, head.end - (head_cut.start() if head_cut else 0)),
            Quote(tail.start + (tail_cut.start() if tail_cut else 0), tail.end),
        ]


def _strings(value: Any) -> Iterator[str]:
    """Yield the outermost strings."""
    waiting = [value]
    for _, each in zip(range(_MOST_STRINGS), waiting, strict=False):
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict | list):
            waiting += list(each.values())[:40] if isinstance(each, dict) else each[:10]
