"""What every form of preview produces."""

from collections.abc import Callable
from typing import NamedTuple


class Preview(NamedTuple):
    text: str
    shown_bytes: int | None
    """How many stored bytes the text stands for; `None` if that cannot be known."""
    kind: str = "text"


Draft = Callable[[int], Preview]
"""Content that has been studied once, and can be laid out cheaply for any budget in bytes.

A token cap is met by trying several budgets, so a draft must not read the whole content again.
"""

EMPTY = Preview("", 0)
