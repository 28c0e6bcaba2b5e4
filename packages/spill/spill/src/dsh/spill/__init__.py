"""The interface between code that spills oversized tool output and the stores that keep it."""

from dsh.spill._context import SpillContext
from dsh.spill._errors import DuplicateStoreError, SpillError, SpillNotFoundError, SpillStorageError
from dsh.spill._store import SpillReader, SpillStore, SpillStreamWriter
from dsh.spill._types import (
    CallId,
    SaveStreamSpill,
    SaveTextSpill,
    SessionId,
    SpillInfo,
    SpillLocator,
    SpillOwner,
    SpillRef,
    SpillSource,
)

__all__ = [
    "CallId",
    "DuplicateStoreError",
    "SaveStreamSpill",
    "SaveTextSpill",
    "SessionId",
    "SpillContext",
    "SpillError",
    "SpillInfo",
    "SpillLocator",
    "SpillNotFoundError",
    "SpillOwner",
    "SpillReader",
    "SpillRef",
    "SpillSource",
    "SpillStorageError",
    "SpillStore",
    "SpillStreamWriter",
]
