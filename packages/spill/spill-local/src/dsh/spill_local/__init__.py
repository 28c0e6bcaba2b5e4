"""A provider that keeps each artifact in a private local file."""

from dsh.spill_local._retention import LocalArtifact, PruneReport
from dsh.spill_local._store import LocalSpillStore

__all__ = ["LocalArtifact", "LocalSpillStore", "PruneReport"]
