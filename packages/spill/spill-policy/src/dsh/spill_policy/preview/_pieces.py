"""What a kind is, and what it offers to the composer.

A `Kind` recognises one sort of text and returns a `Reading` of it. The reading offers pieces, best first.
A piece is a `Quote` of the stored bytes, or a `Note` in our own words. A kind never counts the budget and
never marks a gap: the composer does both.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Protocol, TypeAlias

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._ends import head_and_tail
from dsh.spill_policy.preview._passages import passage_around
from dsh.spill_policy.preview._view import View


@dataclass(frozen=True, slots=True)
class Quote:
    """The stored bytes from offset `start` up to `end`. Quotes may overlap."""

    start: int
    end: int
    _: KW_ONLY
    under: "Piece | None" = None
    """What must be shown with it, such as its heading."""
    urgent: bool = False
    """Whether it comes before whatever matches the intent, as a failure does. Offer these first."""
    alone: bool = True
    """Whether it is worth a gap marker of its own. If not, it is shown only next to another quote."""
    weight: float = 1.0
    """Scales how well it matches the intent."""
    name: str = ""
    """One word, such as a function's name. If the intent says it, this and what is under it rank higher."""

    def __hash__(self) -> int:
        return hash((self.start, self.end))


@dataclass(frozen=True, slots=True)
class Note:
    """A line in the kind's own words, shown in brackets. Its text should say where its subject is."""

    text: str
    """If it is empty, the note only groups those under it."""
    start: int = 0
    end: int = 0
    """The offsets of the bytes that it stands for. Notes are listed by `start`, and then as offered."""
    _: KW_ONLY
    under: "Piece | None" = None
    """What must be shown with it. Under another note, it goes inside that note's brackets."""
    urgent: bool = False
    total: int = 0
    noun: str = ""
    """If fewer than `total` notes are shown directly under it, a line such as "and 3 more files" follows."""
    weight: float = 1.0
    name: str = ""
    """As for a quote."""

    def __hash__(self) -> int:
        # Hashing every field would walk up through the headings each time.
        return hash(self.text) ^ self.start


Piece: TypeAlias = Quote | Note


class Reading:
    """What a kind makes of one text. Give it the pieces, or subclass it to say more.

    Its methods are called again for each budget that is tried, so they must not read the whole text.
    """

    unit = "passage"
    """What `around` finds, as in "5 of at least 50 matching passages shown"."""
    least_share = 0.0
    """The share of the room that even weak matches get. Raise it if the other pieces are arbitrary."""

    def __init__(self, content: Content, pieces: Iterable[Piece] = ()) -> None:
        self.content = content
        self._pieces = list(pieces)
        self._view = View(content)

    def pieces(self) -> Iterable[Piece]:
        """Return what to show whatever the intent, best first."""
        return self._pieces

    def around(self, offset: int) -> Sequence[Piece]:
        """Return the function, record or passage that holds `offset`: whole, or in parts."""
        return [Quote(*part) for part in pairwise(passage_around(self.content, offset))]

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        """Return the head and the tail, within `max_bytes` together. They get the room that pieces leave."""
        head_end, tail_start = head_and_tail(self.content, max_bytes)
        return [Quote(0, head_end), Quote(tail_start, self.content.size)]


class Kind(Protocol):
    """One sort of text. Threads share a kind, so it keeps what it learns of a text in the `Reading`."""

    @property
    def name(self) -> str:
        """A short word for `SpillEvent.kind`, such as `"log"`."""

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        """Return a reading for previews of up to `max_bytes`, or `None` if this is another sort of text."""
