"""A provider that keeps tool output in S3, so that a locator made on one machine opens on another."""

from dsh.spill_s3._store import S3SpillStore

__all__ = ["S3SpillStore"]
