"""From content to preview: finds the kind that recognises it, and falls back to head-tail on any fault."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from dsh.spill_policy.preview._compose import EMPTY, Preview, compose, head_tail
from dsh.spill_policy.preview._content import Content, TextContent
from dsh.spill_policy.preview._kinds import KINDS
from dsh.spill_policy.preview._pieces import Kind, Reading
from dsh.spill_policy.preview._relevance import NO_MATCHES, Intent, rank
from dsh.spill_policy.preview._returns import SplitAtReturns, ends_lines_with_returns
from dsh.spill_policy.text import clip_head, decode, encode

logger = logging.getLogger("dsh.spill_policy")

Style = Literal["auto", "head-tail"] | Callable[[str, int], str]

Draft = Callable[[int], Preview]
"""Content that has been read once, and can be laid out cheaply for any budget in bytes.

A token cap is met by trying several budgets, so a draft must not read the whole content again.
"""


def preview_text(
    text: str, *, max_bytes: int = 4096, intent: str | None = None, kinds: Sequence[Kind] = ()
) -> str:
    """Return `text` if it fits `max_bytes` of UTF-8, or else a preview that does. Nothing is saved.

    Args:
        text: What to preview.
        max_bytes: The budget, gap markers included.
        intent: What the reader is looking for, in plain words.
        kinds: Your own kinds, which are asked before the built-in ones.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    if not isinstance(max_bytes, int) or max_bytes < 1:
        raise ValueError(f"max_bytes must be a whole number, at least 1, not {max_bytes!r}")
    if not isinstance(intent, str | None):
        raise TypeError(f"intent must be a str, not {type(intent).__name__}")
    if len(text) <= max_bytes and len(encode(text)) <= max_bytes:
        return text
    return prepare(TextContent(text), "auto", max_bytes, kinds, Intent(task=intent))(max_bytes).text


def prepare(
    content: Content,
    style: Style,
    max_budget: int,
    kinds: Sequence[Kind] = (),
    intent: Intent | None = None,
    already_shown: int = 0,
) -> Draft:
    """Return a draft that keeps to each budget, and gives head-tail if the chosen style fails.

    The first `already_shown` bytes have reached the reader some other way, and are not repeated.
    """
    plain = partial(head_tail, content, already_shown=already_shown)
    draft: Draft | None = None

    def make_draft() -> Draft:
        if callable(style):
            return partial(_by_function, style, content.text())
        name, reading = recognise(content, max_budget, kinds) if style == "auto" else ("text", None)
        matches = (
            rank(reading or Reading(content), intent, max_budget)
            if intent and style == "auto"
            else NO_MATCHES
        )
        if reading is None and not matches.confidence:
            return plain
        found = reading or Reading(content)
        return lambda budget: compose(found, budget, matches, already_shown)._replace(kind=name)

    def render(budget: int) -> Preview:
        nonlocal draft
        if budget <= 0:
            return EMPTY
        try:
            draft = draft or make_draft()
            preview = draft(budget)
            if len(preview.text.encode()) > budget:
                raise ValueError(f"the preview is over its budget of {budget} bytes")
        except Exception:
            logger.warning("the preview failed, so head-tail is used", exc_info=True)
            draft = plain
            return draft(budget)
        return preview

    return render


def recognise(content: Content, max_budget: int, kinds: Sequence[Kind] = ()) -> tuple[str, Reading | None]:
    """Return the name of the first kind that knows the text, and its reading."""
    lines = SplitAtReturns(content) if ends_lines_with_returns(content) else content
    for kind in (*kinds, *KINDS):
        if (reading := kind.read(lines, max_budget)) is not None:
            return kind.name, reading
    return "text", None if lines is content else Reading(lines)


def _by_function(style: Callable[[str, int], str], text: str, budget: int) -> Preview:
    return Preview(decode(clip_head(encode(style(text, budget)[:budget]), budget)), None)
