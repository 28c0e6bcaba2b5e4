"""Reads a text's records for a query, by the same code that previews it, so that the two never disagree."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from dsh.spill_policy.preview._content import Content, FileContent, TextContent
from dsh.spill_policy.preview._kinds.json import json_records
from dsh.spill_policy.preview._kinds.table import table_records
from dsh.spill_policy.preview._returns import SplitAtReturns, ends_lines_with_returns


class Records(NamedTuple):
    """The records of a table or of JSON."""

    reading: str
    """The name of the form, such as `"CSV"`."""
    values: Iterator[str]
    """Each record, or the one document, as JSON text. A file must stay open while they are read."""


def read_records(source: str | BinaryIO) -> Records | None:
    """Return all the records of a text, or `None` if a preview would call it neither a table nor JSON.

    A row is an object. A column of plain numbers gives numbers, with all their digits; `007` stays text.
    The work has no limit, and one document is held whole.

    Args:
        source: The text, or a seekable file of its UTF-8 bytes.
    """
    content: Content = TextContent(source) if isinstance(source, str) else FileContent(source)
    if ends_lines_with_returns(content):
        content = SplitAtReturns(content)
    found = json_records(content) or table_records(content)
    return Records(*found) if found else None
