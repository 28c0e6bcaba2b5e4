"""What a provider implements: one required method and two optional abilities."""

from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

from dsh.spill._types import SaveStreamSpill, SaveTextSpill, SpillInfo, SpillLocator, SpillRef


class SpillStore(ABC):
    """Private storage for whole tool outputs. It does no retention, replacement, retrieval or search."""

    @abstractmethod
    async def save_text(self, request: SaveTextSpill, /) -> SpillRef:
        """Store the whole content as UTF-8, under a new name in the owner's session.

        There is no newline translation and no BOM. A lone surrogate is stored as its backslash escape.
        A locator is returned only for a complete artifact; a failure raises `SpillStorageError`.
        """


@runtime_checkable
class SpillReader(Protocol):
    """The optional ability to read artifacts back. A reader opens only its own store's artifacts."""

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        """Return what was recorded about an artifact, or raise `SpillNotFoundError`."""

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        """Return `length` stored bytes from offset `start`: fewer, or none, only at the end.

        Raises `SpillNotFoundError` as `describe` does, and `ValueError` for a negative number.
        """


@runtime_checkable
class SpillStreamWriter(Protocol):
    """The optional ability to save content that is not held in memory."""

    async def save_stream(self, request: SaveStreamSpill, /) -> SpillRef:
        """Store the chunks unchanged, under the rules of `SpillStore.save_text`.

        An error raised by the chunks propagates as it is, and leaves no artifact.
        """
