"""What every tool is told about its answer: the limits, the room for rows, and how to write the next call."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_policy.text import decode, encode

_T = TypeVar("_T")

Value = str | int | bool
FormatCall = Callable[[str, Mapping[str, Value]], str]

# Arguments are clamped to this, so no number in an answer is longer.
MAX_NUMBER = 10**15
# The most that a footer takes beside its call, with a newline to spare for whoever prints the answer.
_FOOTER_BYTES = 200
# With less room than this, a row's label would leave none for its text.
_LEAST_ROOM = 128


@dataclass(frozen=True)
class Answer:
    """A tool's text, with its outcome for a caller that needs more than text."""

    text: str
    status: Literal[0, 1, 2] = 0
    """As grep exits: 1 if a search found nothing, 2 if an error or a limit cut the work short, or else 0."""


@dataclass(frozen=True)
class Limits:
    """The limits on the work behind one answer."""

    seconds: float
    query_memory: int
    query_bytes: int


def size_of(text: str) -> int:
    return len(encode(text))


class Page:
    """Knows how much an answer may hold, and how to ask for the next.

    `kept` are the arguments that the next call repeats. `shared` says that other calls made the cap smaller.
    """

    def __init__(
        self,
        max_bytes: int,
        limits: Limits,
        format_call: FormatCall,
        name: str,
        kept: dict[str, Value],
        *,
        shared: bool,
    ) -> None:
        self.limits = limits
        self._format_call, self._name, self._kept, self._shared = format_call, name, kept, shared
        self._result: Any = None
        reserved = size_of(self.call(tail=MAX_NUMBER, byte=MAX_NUMBER))
        texts = {key: size_of(value) for key, value in kept.items() if isinstance(value, str)}
        for key in sorted(texts, key=lambda key: -texts[key]):
            if reserved > max_bytes // 2 and texts[key] > len(wording.AS_BEFORE):
                self._kept = self._kept | {key: wording.AS_BEFORE}
                reserved = size_of(self.call(tail=MAX_NUMBER, byte=MAX_NUMBER))
        self._reserved = reserved + _FOOTER_BYTES
        self._room = max_bytes - self._reserved

    @property
    def room(self) -> int:
        """The bytes left for rows, each with its newline. Raises `SpillError` if they are too few."""
        if self._room < _LEAST_ROOM:
            raise SpillError(wording.TOO_MANY_CALLS if self._shared else wording.CAP_TOO_SMALL)
        return self._room

    def room_beside(self, *notes: str) -> int:
        """Return `room`, for an answer whose footer has these notes, which may be longer than usual."""
        return self.room - max(size_of(wording.footer(*notes, then=" ")) + 1 - _FOOTER_BYTES, 0)

    def room_with(self, footer: str) -> int:
        """Return `room`, for an answer whose whole footer is known."""
        return self.room + self._reserved - size_of(footer) - 2

    def shrink(self, size: int, excess: int) -> None:
        """Make less room, after an answer of `size` bytes was too long by `excess`."""
        room = self.room
        smaller = (min(room, size) - excess) * 15 // 16
        self._room = max(smaller, _LEAST_ROOM) if room > _LEAST_ROOM else 0

    async def once(self, work: Callable[[], Awaitable[_T]]) -> _T:
        """Return the result of a tool's costly step, which is not repeated when the page shrinks."""
        if self._result is None:
            self._result = await work()
        result: _T = self._result
        return result

    def call(self, **changed: Value) -> str:
        return decode(encode(self._format_call(self._name, self._kept | changed)))

    def answer(self, rows: Iterable[str], footer: str, status: Literal[0, 1, 2] = 0) -> Answer:
        return Answer("\n".join([*rows, footer]), status)
