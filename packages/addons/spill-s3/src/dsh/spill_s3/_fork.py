"""Gives a forked child an obstore that works.

obstore starts its threads once, at the first request. A forked child has none of them and cannot start them
again, so every request there would hang. A second copy of the library has threads of its own. So if the
parent had sent a request, the child imports obstore afresh from a temporary copy, and rebuilds each store
with it.
"""

import importlib.util
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import obstore
from obstore.store import MemoryStore, S3Store

from dsh.spill import SpillStorageError
from dsh.spill_s3 import _errors
from dsh.spill_s3._config import aws_variables
from dsh.spill_s3._shutdown import forget_requests

_lock = threading.Lock()
# The copy of obstore that works in this process, or `None` until a child has imported its own.
_library: ModuleType | None = obstore
_has_threads = False


class Connection:
    """A store, with the copy of obstore that it belongs to."""

    def __init__(self, store: S3Store | MemoryStore) -> None:
        self._original = store
        self._variables = aws_variables()
        self._current: tuple[Any, S3Store | MemoryStore] = (obstore, store)

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self._original,)  # A module cannot be pickled.

    def get(self) -> tuple[Any, S3Store | MemoryStore]:
        """Return the `obstore` module and the store to use for a request in this process."""
        global _library, _has_threads
        with _lock:
            if self._current[0] is not _library:
                # A new store reads the variables again, and must not get other keys or another server.
                if not isinstance(self._original, S3Store) or aws_variables() != self._variables:
                    raise SpillStorageError(_errors.FORKED)
                try:
                    _library = _library or _import_again()
                    self._current = (_library, _copy_store(self._original, _library))
                except BaseException as error:
                    if not isinstance(error, Exception) and not _errors.is_panic(error):
                        raise
                    raise SpillStorageError(_errors.FORKED) from error
            _has_threads = True
            return self._current


def _copy_store(store: S3Store, library: ModuleType) -> S3Store:
    copy: S3Store = library.store.S3Store(
        prefix=store.prefix,
        # obstore reports each setting without `aws_`, and takes some only with it.
        config={f"aws_{name}": value for name, value in store.config.items()},
        client_options=store.client_options,
        retry_config=store.retry_config,
        credential_provider=store.credential_provider,
    )
    return copy


def _import_again() -> ModuleType:
    """Import a copy of obstore, and leave the original in `sys.modules` for other code."""
    with tempfile.TemporaryDirectory(prefix="dsh-spill-") as folder:
        # The system loads a file only once, so the copy must be another file.
        copy = shutil.copytree(Path(obstore.__file__).parent, Path(folder, "obstore"))
        spec = importlib.util.spec_from_file_location("obstore", copy / "__init__.py")
        assert spec is not None
        assert spec.loader is not None
        originals = _take_imported_modules()
        try:
            sys.modules["obstore"] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
        finally:
            _take_imported_modules()
            sys.modules.update(originals)


def _take_imported_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "obstore"}


def _after_fork() -> None:
    global _lock, _library, _has_threads
    _lock = threading.Lock()
    if _has_threads:
        _library, _has_threads = None, False
    forget_requests()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
