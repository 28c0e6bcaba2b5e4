"""Lists and removes artifacts. It touches only files that this format version wrote.

A sweep visits each session, and removes the artifacts that are too old and the files that a dead process
left. If the rest exceed the quota, it then removes the least recently used.
"""

import heapq
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from dsh.spill import SpillInfo, SpillLocator, SpillStorageError
from dsh.spill_local._format import (
    ARTIFACT,
    RECORD_OR_PARTIAL,
    SESSION,
    partial_name,
    read_record,
    record_name,
    token_of,
)
from dsh.spill_local._locator import make_locator
from dsh.spill_local._os import Directory, now_ns, try_lock

logger = logging.getLogger("dsh.spill_local")


@dataclass(frozen=True, kw_only=True)
class LocalArtifact:
    """One artifact in a local store."""

    locator: SpillLocator
    info: SpillInfo
    last_used: datetime
    """When it was saved or last read through the store."""


@dataclass(frozen=True, kw_only=True)
class PruneReport:
    """What was removed, or in a dry run would be."""

    artifacts: int
    bytes: int
    """The content freed, abandoned partial writes included."""


class _Entry(NamedTuple):
    """A file that is named like an artifact. Entries sort least recently used first."""

    used_ns: int
    size: int
    session: str
    name: str


def list_artifacts(root_path: Path, only_session: str | None) -> list[LocalArtifact]:
    found = []
    with suppress(FileNotFoundError), Directory.root(root_path) as root:
        for name, session in _sessions(root, only_session):
            for entry in _entries(name, session, set(session.names())):
                record = read_record(session, token_of(entry.name))
                if record is not None and record.name == entry.name:
                    locator = make_locator(root_path, name, entry.name)
                    used = datetime.fromtimestamp(entry.used_ns / 1e9, UTC)
                    found.append(LocalArtifact(locator=locator, info=record.info, last_used=used))
    return sorted(found, key=lambda artifact: artifact.info.created)


@dataclass(kw_only=True)
class Sweep:
    """One pass over a root. It takes no lock on the root, so any number may run beside any saves."""

    max_age: float | None = None
    max_bytes: int | None = None
    only_session: str | None = None
    everything: bool = False
    keep_newest: bool = False
    dry_run: bool = False
    pause: Callable[[], None] = lambda: None
    """Called between files, so that a background sweep can let saves run."""
    _artifacts: int = 0
    _bytes: int = 0

    def run(self, root_path: Path) -> PruneReport:
        with suppress(FileNotFoundError), Directory.root(root_path) as root:
            kept: list[_Entry] = []
            for name, session in _sessions(root, self.only_session):
                kept += self._expire(name, session)
                self._remove_if_empty(root, name)
            if self.max_bytes is not None:
                self._evict(root, kept, sum(entry.size for entry in kept) - self.max_bytes)
        return PruneReport(artifacts=self._artifacts, bytes=self._bytes)

    def _expire(self, name: str, session: Directory) -> Iterator[_Entry]:
        """Remove what is too old or abandoned, and yield the rest if there is a quota."""
        names = set(session.names())
        oldest = None if self.max_age is None else now_ns() - self.max_age * 1e9
        records_with_content = set()
        for entry in _entries(name, session, names):
            self.pause()
            records_with_content.add(record_name(token_of(entry.name)))
            expired = self.everything or (oldest is not None and entry.used_ns < oldest)
            if not (expired and self._remove(session, entry)) and self.max_bytes is not None:
                yield entry
        others = names - records_with_content
        for token in {match[1] for other in others if (match := RECORD_OR_PARTIAL.fullmatch(other))}:
            with suppress(BlockingIOError):  # Another program has one of the files open.
                self._clear_leftovers(session, token)

    def _evict(self, root: Directory, entries: list[_Entry], excess: int) -> None:
        # A heap, because sorting a large root would hold the GIL for long.
        heapq.heapify(entries)
        # An artifact larger than the quota would otherwise vanish before its locator could be used.
        while excess > 0 and len(entries) > (1 if self.keep_newest else 0):
            entry = heapq.heappop(entries)
            self.pause()
            try:
                with root.child(entry.session) as session:
                    freed = self._remove(session, entry)
            except FileNotFoundError:
                freed = True
            if freed:
                excess -= entry.size
                self._remove_if_empty(root, entry.session)

    def _remove(self, session: Directory, entry: _Entry) -> bool:
        """Remove an artifact, unless its format is unknown. Return `False` only if it is in use."""
        try:
            return self._remove_files(session, entry)
        except BlockingIOError:
            logger.warning("could not remove %s: another program has it open", entry.name)
            return False

    def _remove_files(self, session: Directory, entry: _Entry) -> bool:
        token = token_of(entry.name)
        record = read_record(session, token)
        status = session.status(entry.name)
        if record is None or record.name != entry.name or status is None:
            return True
        if (status.st_mtime_ns != entry.used_ns and not self.everything) or _is_being_saved(session, token):
            return False
        # The content goes first: a later sweep removes a lone record, but never lone content.
        if self.dry_run or session.remove(entry.name):
            self._artifacts += 1
            self._bytes += entry.size
        with suppress(BlockingIOError):
            if not self.dry_run:
                session.remove(record_name(token))
        return True

    def _clear_leftovers(self, session: Directory, token: str) -> None:
        """Remove what a process that died while saving or sweeping left behind."""
        leftovers = []
        try:
            with session.open(partial_name(token)) as fd:
                if not try_lock(fd):
                    return
                status = os.fstat(fd)
                # With only one name, it was never published, and its record may be incomplete.
                if status.st_nlink == 1 and session.status(partial_name(token)) is not None:
                    self._bytes += status.st_size
                    leftovers.append(record_name(token))
                # We still hold the lock, so a writer that has just created the file notices and retries.
                self._discard(session, [*leftovers, partial_name(token)])
        except FileNotFoundError:
            # A writer removes its partial last, so the content exists by now or never will.
            record = read_record(session, token)
            if record is not None and session.status(record.name) is None:
                self._discard(session, [record_name(token)])

    def _discard(self, session: Directory, names: list[str]) -> None:
        for name in names:
            if not self.dry_run and session.status(name) is not None:
                session.remove(name)

    def _remove_if_empty(self, root: Directory, session_name: str) -> None:
        if not self.dry_run:
            root.remove_if_empty(session_name)


def _sessions(root: Directory, only: str | None) -> Iterator[tuple[str, Directory]]:
    for name in root.names() if only is None else [only]:
        if SESSION.fullmatch(name) and root.has_child(name):
            try:
                session = root.child(name)
            except FileNotFoundError:
                continue
            except (SpillStorageError, PermissionError) as error:
                logger.warning("skipped %s: %s", name, error)
                continue
            with session:
                yield name, session


def _entries(session_name: str, session: Directory, names: set[str]) -> Iterator[_Entry]:
    for name in names:
        match = ARTIFACT.fullmatch(name)
        if match and record_name(match[1]) in names and (status := session.status(name)):
            yield _Entry(status.st_mtime_ns, status.st_size, session_name, name)


def _is_being_saved(session: Directory, token: str) -> bool:
    try:
        with session.open(partial_name(token)) as fd:
            return not try_lock(fd)
    except FileNotFoundError:
        return False
