"""Content and a budget in, text out. Nothing here knows a store."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import EMPTY, Draft, Preview
from dsh.spill_policy.preview.auto import auto
from dsh.spill_policy.preview.head_tail import head_tail
from dsh.spill_policy.text import clip_head, decode, encode

logger = logging.getLogger("dsh.spill_policy")

Style = Literal["auto", "head-tail"] | Callable[[str, int], str]


def prepare(content: Content, style: Style, max_budget: int, kinds: Sequence[Any] = ()) -> Draft:
    """Return a draft that keeps to each budget, and gives head-tail if the chosen style fails."""
    draft: Draft | None = None

    def render(budget: int) -> Preview:
        nonlocal draft
        if budget <= 0:
            return EMPTY
        try:
            draft = draft or _draft(content, style, max_budget)
            preview = draft(budget)
            if len(preview.text.encode()) > budget:
                raise ValueError(f"the preview is over its budget of {budget} bytes")
        except Exception:
            logger.warning("the preview failed, so head-tail is used", exc_info=True)
            draft = partial(head_tail, content)
            return draft(budget)
        return preview

    return render


def _draft(content: Content, style: Style, max_budget: int) -> Draft:
    if style == "auto":
        return auto(content, max_budget)
    if style == "head-tail":
        return partial(head_tail, content)
    text = content.text()
    return lambda budget: Preview(decode(clip_head(encode(style(text, budget)[:budget]), budget)), None)
