"""From content to preview: finds the kind that recognises it, and falls back to head-tail on any fault."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from dsh.spill_policy.preview._compose import EMPTY, Preview, compose, head_tail
from dsh.spill_policy.preview._content import Content, TextContent
from dsh.spill_policy.preview._kinds import KINDS
from dsh.spill_policy.preview._pieces import Kind
from dsh.spill_policy.text import clip_head, decode, encode

logger = logging.getLogger("dsh.spill_policy")

Style = Literal["auto", "head-tail"] | Callable[[str, int], str]

Draft = Callable[[int], Preview]
"""Content that has been read once, and can be laid out cheaply for any budget in bytes.

A token cap is met by trying several budgets, so a draft must not read the whole content again.
"""


def preview_text(text: str, *, max_bytes: int = 4096, kinds: Sequence[Kind] = ()) -> str:
    """Return `text` if it fits `max_bytes` of UTF-8, or else a preview that does. Nothing is saved.

    Args:
        text: What to preview.
        max_bytes: The budget, gap markers included.
        kinds: Your own kinds, which are asked before the built-in ones.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    if not isinstance(max_bytes, int) or max_bytes < 1:
        raise ValueError(f"max_bytes must be a whole number, at least 1, not {max_bytes!r}")
    if len(text) <= max_bytes and len(encode(text)) <= max_bytes:
        return text
    return prepare(TextContent(text), "auto", max_bytes, kinds)(max_bytes).text


def prepare(content: Content, style: Style, max_budget: int, kinds: Sequence[Kind] = ()) -> Draft:
    """Return a draft that keeps to each budget, and gives head-tail if the chosen style fails."""
    draft: Draft | None = None

    def render(budget: int) -> Preview:
        nonlocal draft
        if budget <= 0:
            return EMPTY
        try:
            draft = draft or _draft(content, style, max_budget, kinds)
            preview = draft(budget)
            if len(preview.text.encode()) > budget:
                raise ValueError(f"the preview is over its budget of {budget} bytes")
        except Exception:
            logger.warning("the preview failed, so head-tail is used", exc_info=True)
            draft = partial(head_tail, content)
            return draft(budget)
        return preview

    return render


def _draft(content: Content, style: Style, max_budget: int, kinds: Sequence[Kind]) -> Draft:
    if callable(style):
        text = content.text()
        return lambda budget: Preview(decode(clip_head(encode(style(text, budget)[:budget]), budget)), None)
    for kind in (*kinds, *KINDS) if style == "auto" else ():
        if (reading := kind.read(content, max_budget)) is not None:
            return lambda budget: compose(reading, budget)._replace(kind=kind.name)
    return partial(head_tail, content)
