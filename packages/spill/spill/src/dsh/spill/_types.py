"""The records that a store takes and returns."""

from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NewType

SessionId = NewType("SessionId", str)
"""Names one conversation. Any string will do."""

CallId = NewType("CallId", str)
"""Names one tool call. It need not be unique."""

SpillLocator = NewType("SpillLocator", str)
"""An opaque, unguessable handle to one artifact, valid in any session or process. Never parse it."""


@dataclass(frozen=True, kw_only=True)
class SpillOwner:
    """The namespace that an artifact is saved in."""

    session_id: SessionId
    """The session at the time of saving. A fork can read its parent's artifacts, but does not own them."""


@dataclass(frozen=True, kw_only=True)
class SpillSource:
    """Where the content came from: for naming and inspection, never for access control."""

    tool_name: str
    call_id: CallId
    label: str
    """Which part of the call's output this is, such as `result`."""


@dataclass(frozen=True, kw_only=True)
class SaveTextSpill:
    """A request to save text."""

    owner: SpillOwner
    source: SpillSource
    suggested_name: str
    """A hint for the artifact's name, never a path."""
    content: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class SaveStreamSpill:
    """A request to save bytes as they arrive."""

    owner: SpillOwner
    source: SpillSource
    suggested_name: str
    """A hint for the artifact's name, never a path."""
    chunks: AsyncIterable[bytes]
    """The content, read once. It need not be UTF-8."""


@dataclass(frozen=True, kw_only=True)
class SpillRef:
    """A complete, saved artifact."""

    locator: SpillLocator
    bytes: int
    """The exact size stored."""
    retrieval_hint: str
    """The store's advice to the model on how to read the artifact."""


@dataclass(frozen=True, kw_only=True)
class SpillInfo:
    """What a store recorded about an artifact."""

    bytes: int
    owner: SpillOwner
    source: SpillSource
    created: datetime
    """When it was saved, with a time zone."""
