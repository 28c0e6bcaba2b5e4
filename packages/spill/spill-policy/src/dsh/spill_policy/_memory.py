"""What this process remembers for the history budget: which texts are saved, and which results are cleared.

It is shared by all policies, so a host may build one for each request. It holds digests and locators, never
a text or a call. Each table forgets what was used least recently, which costs a second save and a cache miss.
"""

import hashlib
import os
import sys
import threading
import time
import weakref
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from dsh.spill import SessionId, SpillLocator

_Value = TypeVar("_Value")

MOST_REMEMBERED = 32_768


@dataclass(slots=True)
class Saved:
    """The artifact that a result's note points to."""

    locator: SpillLocator
    size: int
    is_preview: bool = False
    """Whether the saved text holds a notice, and so may be only a preview."""
    originals: tuple[SpillLocator, ...] = ()
    """The locators in those notices that the store has confirmed."""
    renewed_at: float = field(default_factory=lambda: time.time())
    """By the wall clock, which also runs while a laptop sleeps."""


@dataclass(slots=True)
class Conversation:
    paused_until: float = 0.0
    """Until then, the store is left alone, because it was too slow to fail."""
    warned_of_store: bool = False
    warned_of_notes: bool = False


class Table(Generic[_Value]):
    """A bounded mapping that threads can share."""

    def __init__(self) -> None:
        self._values: OrderedDict[bytes, _Value] = OrderedDict()
        self._reset_lock()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._reset_lock)

    def get(self, key: bytes) -> _Value | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def add(self, key: bytes, value: _Value) -> _Value:
        """Return the value for `key`, which is `value` unless there was one already."""
        with self._lock:
            value = self._values.setdefault(key, value)
            self._values.move_to_end(key)
            while len(self._values) > MOST_REMEMBERED:
                self._values.popitem(last=False)
            return value

    def forget(self, key: bytes, value: _Value) -> None:
        """Remove `value`, unless another has taken its place."""
        with self._lock:
            if self._values.get(key) is value:
                del self._values[key]

    def _reset_lock(self) -> None:
        self._lock = threading.Lock()


saved_texts: Table[Saved] = Table()
saves_under_way: Table[float] = Table()
"""For each text that a request is saving, the time until which other requests wait for it."""
cleared_results: Table[bool] = Table()
conversations: Table[Conversation] = Table()

# By `id`, since a store need not be hashable. A new store at the same address gets a new name.
_store_names: dict[int, bytes] = {}


def digest(scope: bytes, text: str) -> bytes:
    """Return the key of `text` within `scope`, which is itself a key."""
    hashed = hashlib.sha256(scope)
    hashed.update(text.encode(errors="surrogatepass"))
    return hashed.digest()


def session_key(store: object, session_id: SessionId | None) -> bytes:
    name = _store_names.get(id(store))
    if name is None:
        name = _store_names.setdefault(id(store), os.urandom(32))
        weakref.finalize(store, _store_names.pop, id(store), None)
    return digest(name, repr(session_id))
