"""A document's outline: its headings with their places, and under each the start of its section."""

from collections.abc import Iterator
from itertools import islice

from dsh.spill_policy.preview._kinds.document.headings import Sections
from dsh.spill_policy.preview._kinds.document.page import Page
from dsh.spill_policy.preview._pieces import Note
from dsh.spill_policy.preview._wording import count, shorten

_LEAST_LEAD = 80
_PLACE_BYTES = 10
# All headings are listed if they fit in the first share of the budget. Else some are, in the second.
_ALL_SHARE, _SOME_SHARE = 0.85, 0.6


class Outline:
    def __init__(self, document: Sections | Page) -> None:
        self._document = document
        total = len(document.headings)
        headings = f"{'' if document.is_whole else 'at least '}{count(total, 'heading')}"
        if isinstance(document, Page):
            named = f' "{document.title}"' if document.title else ""
            text = f"HTML page{named}, with {headings}. As text, by line:"
        else:
            text = f"Outline of {headings}, by line:"
        # A page's text before its first heading stands under one more note, which is empty.
        notes = total + isinstance(document, Page)
        self._title = Note(text, total=notes * document.is_whole, noun="heading")
        self.preamble = Note("", under=self._title, urgent=True)

    def heading(self, document: Sections | Page, number: int) -> Note:
        """Return a heading's note. Number -1 stands for what comes before the first."""
        plain = document.plain
        if number < 0:
            return self.preamble if document is self._document else Note("", plain.start, under=self._title)
        start, end, level, title = document.headings[number]
        text = f"{plain.place(start)} {'#' * level} {title}"
        return Note(text, plain.stored(start), plain.stored(end), under=self._title, name=title)

    def passage(self, document: Page, number: int, start: int, end: int, text: str) -> Note:
        plain = document.plain
        under = self.heading(document, number)
        return Note(f" {plain.place(start)} {text}", plain.stored(start), plain.stored(end), under=under)

    def headings(self, max_bytes: int) -> list[int]:
        """Return the numbers of the headings to list: higher levels first, then longer sections."""
        headings, chosen = self._document.headings, []
        if sum(len(heading.title) + _PLACE_BYTES for heading in headings) > _ALL_SHARE * max_bytes:
            max_bytes = int(_SOME_SHARE * max_bytes)
        for number in sorted(range(len(headings)), key=lambda at: (headings[at].level, -self._size(at))):
            if (max_bytes := max_bytes - len(headings[number].title) - _PLACE_BYTES) < 0:
                break
            chosen.append(number)
        return chosen

    def leads(self, numbers: list[int], max_bytes: int) -> Iterator[Note]:
        """Yield the start of each section, shorter if there are many. For a page, more of each follows."""
        document = self._document
        room = max_bytes - sum(len(document.headings[at].title) + _PLACE_BYTES for at in numbers if at >= 0)
        longest = max(room // max(len(numbers), 1) - _PLACE_BYTES, _LEAST_LEAD)
        waiting = [(number, document.lead(*self._body(number))) for number in numbers]
        for number, passages in waiting:
            if room < 0:
                return
            for start, end, text in islice(passages, 1):
                short = shorten(text, longest)
                room -= len(short)
                if isinstance(document, Page):
                    yield self.passage(document, number, start, end, short)
                else:
                    yield Note(
                        f" {short}", document.plain.stored(start), under=self.heading(document, number)
                    )
                if short == text and isinstance(document, Page):
                    waiting.append((number, passages))

    def _body(self, number: int) -> tuple[int, int]:
        headings = self._document.headings
        end = headings[number + 1].start if number + 1 < len(headings) else len(self._document.plain.data)
        return headings[number].end if number >= 0 else 0, end

    def _size(self, number: int) -> int:
        start, end = self._body(number)
        return end - start
