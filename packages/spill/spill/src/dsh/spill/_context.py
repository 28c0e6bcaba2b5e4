"""Lets a host give the policy its store later, or change it."""

import threading
from contextlib import AbstractContextManager

from dsh.spill._errors import DuplicateStoreError
from dsh.spill._store import SpillStore


class SpillContext:
    """Holds at most one store, so that a consumer can be built before its provider."""

    def __init__(self) -> None:
        self._store: SpillStore | None = None
        self._lock = threading.Lock()

    @property
    def spill_store(self) -> SpillStore | None:
        """The registered store, or `None`."""
        return self._store

    def provide(self, store: SpillStore) -> AbstractContextManager[SpillStore]:
        """Register `store` at once, and return a context manager that releases it on exit.

        Raises `DuplicateStoreError` while a store is registered.
        """
        if not isinstance(store, SpillStore):
            raise TypeError(f"provide() takes a SpillStore, not {type(store).__name__}")
        with self._lock:
            if self._store is not None:
                raise DuplicateStoreError(
                    f"this context already holds a {type(self._store).__name__}; release it first"
                )
            self._store = store
        return _Registration(self, store)


class _Registration(AbstractContextManager[SpillStore]):
    def __init__(self, context: SpillContext, store: SpillStore) -> None:
        self._context: SpillContext | None = context
        self._store = store

    def __enter__(self) -> SpillStore:
        return self._store

    def __exit__(self, *exc_info: object) -> None:
        # Only once: a second exit must not release whichever store came next.
        if self._context is not None:
            self._context._store = None
            self._context = None
