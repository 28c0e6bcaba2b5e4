"""JSON and JSON Lines."""

from dsh.spill_policy.preview._kinds.json.outline import JsonKind

__all__ = ["JsonKind"]
