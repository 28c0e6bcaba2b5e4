"""The command's default store: the user's cache directory, or a private folder under `$TMPDIR`.

A coding agent's sandbox often makes the cache read-only. Saves then go to the temporary folder. Reads try
both, so a command outside the sandbox finds what one inside it saved.
"""

import os
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SpillInfo,
    SpillLocator,
    SpillNotFoundError,
    SpillRef,
    SpillStorageError,
    SpillStore,
)
from dsh.spill.bridge import run_blocking
from dsh.spill_cli import _os
from dsh.spill_local import LocalSpillStore

# As long as the cache directory keeps an artifact.
_MAX_AGE = timedelta(days=30)


class DefaultStore(SpillStore):
    def __init__(self) -> None:
        self._cache = LocalSpillStore()
        self._temporary: LocalSpillStore | None = None
        self._for_saving: LocalSpillStore | None = None

    def folders(self) -> list[LocalSpillStore]:
        """Return the stores that may hold artifacts: the cache, and the temporary folder if it exists."""
        with suppress(OSError):
            temporary = self._open_temporary(create=False)
            # A cache that cannot even be listed must not hide what was saved elsewhere.
            return [self._cache, temporary] if os.path.isdir(self._cache.root) else [temporary]
        return [self._cache]

    async def save_text(self, request: SaveTextSpill, /) -> SpillRef:
        return await (await self._writable()).save_text(request)

    async def save_stream(self, request: SaveStreamSpill, /) -> SpillRef:
        return await (await self._writable()).save_stream(request)

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        return await self._holder_of(locator).describe(locator)

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        return await self._holder_of(locator).read_range(locator, start, length)

    def _holder_of(self, locator: str) -> LocalSpillStore:
        with suppress(OSError):
            if Path(locator).is_relative_to(_temporary_root()):
                try:
                    return self._open_temporary(create=False)
                except FileNotFoundError:
                    raise SpillNotFoundError.gone() from None
        return self._cache

    async def _writable(self) -> LocalSpillStore:
        if self._for_saving is None:
            self._for_saving = await run_blocking(self._choose)
        return self._for_saving

    def _choose(self) -> LocalSpillStore:
        if _can_write(self._cache.root):
            return self._cache
        try:
            return self._open_temporary(create=True)
        except OSError as error:
            raise SpillStorageError(
                f"cannot write to {self._cache.root}, nor to a temporary folder ({error}); pass --store"
            ) from error

    def _open_temporary(self, *, create: bool) -> LocalSpillStore:
        if self._temporary is None:
            _os.claim_folder(_temporary_root(), create=create)
            self._temporary = LocalSpillStore(_temporary_root(), max_age=_MAX_AGE)
        return self._temporary


def _temporary_root() -> str:
    return os.path.join(os.path.realpath(tempfile.gettempdir()), _os.name_for_user("dsh-spill"))


def _can_write(root: Path) -> bool:
    """Tell whether we could create `root`, or a folder in it."""
    # Only a real attempt tells: `os.access` does not see a sandbox's rules.
    existing = next((folder for folder in (root, *root.parents) if os.path.exists(folder)), root)
    probe = existing / f".dsh-spill-{os.urandom(8).hex()}"
    try:
        probe.mkdir()
        probe.rmdir()
    except OSError:
        return False
    return True
