"""Previews on their own, and what a new kind of text is built from. Nothing here knows a store."""

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._engine import preview_text
from dsh.spill_policy.preview._find import Passages, find_passages
from dsh.spill_policy.preview._pieces import Kind, Note, Quote, Reading
from dsh.spill_policy.preview._records import Records, read_records

__all__ = [
    "Content",
    "Kind",
    "Note",
    "Passages",
    "Quote",
    "Reading",
    "Records",
    "find_passages",
    "preview_text",
    "read_records",
]
