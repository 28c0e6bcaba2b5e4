"""Bounds a text that holds an earlier replacement, as when a proxy and an adapter are both on.

The locator in such a text is only a claim. If the store confirms it, and the text is little more than a
preview of that artifact, the preview is trimmed and the new notice gives the first locator. Otherwise it
is previewed like any other, and the claim is repeated outside the notice. Either way the text is saved too.
"""

import re
from typing import NamedTuple

from dsh.spill import SpillReader, SpillStore
from dsh.spill_policy._limits import stored_size
from dsh.spill_policy._wording import (
    NOTICE_SEARCH_SIZE,
    QuotedNotice,
    earlier_preview,
    quoted_notices,
    trimmed,
)
from dsh.spill_policy.preview._compose import EMPTY, Preview
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._engine import Draft
from dsh.spill_policy.text import clip_head, clip_tail, decode, encode, strip_escapes

# The rest is the notice, gap markers, and the host's wrapper and quoting.
_LEAST_SHARE_SHOWN = 0.7
# A preview opens with its artifact's head or closes with its tail: this many letters, near one of its ends.
_MATCHING_LETTERS, _END_SIZE = 32, 1024


class Earlier(NamedTuple):
    """A replacement that the store has confirmed."""

    notice: QuotedNotice
    preview: str
    """The text without that notice: the preview, and whatever the host put around it."""


async def confirm(store: SpillStore | None, content: Content) -> Earlier | None:
    """Return the replacement that `content` is, wrapper aside, or `None` if the store cannot confirm one."""
    text = content.text()
    notices = quoted_notices(text)
    if len(notices) != 1 or not isinstance(store, SpillReader):
        return None
    (notice,) = notices
    if notice.shown < content.size * _LEAST_SHARE_SHOWN:
        return None
    try:
        if (await store.describe(notice.locator)).bytes != notice.size:
            return None
        head = await store.read_range(notice.locator, 0, _END_SIZE)
        tail = await store.read_range(notice.locator, max(notice.size - _END_SIZE, 0), _END_SIZE)
    except Exception:  # The locator is a tool's text, and must not be able to fail the spill.
        return None
    preview = text.replace(notice.text, "").rstrip("\n")
    first, last = _letters(decode(head))[:_MATCHING_LETTERS], _letters(decode(tail))[-_MATCHING_LETTERS:]
    if first and (first in _letters(preview[:_END_SIZE]) or last in _letters(preview[-2 * _END_SIZE :])):
        return Earlier(notice, preview)
    return None


def trim(earlier: Earlier, whole_at: str) -> Draft:
    """Return a draft that cuts from the middle of the preview. `whole_at` is where it was saved uncut."""
    data, marker = encode(earlier.preview), f"\n{trimmed(whole_at)}\n"

    def draft(budget: int) -> Preview:
        half = min(budget - stored_size(marker), len(data)) // 2
        if half <= 0:
            return EMPTY
        head, tail = decode(clip_head(data, half)), decode(clip_tail(data, half))
        # A line that is cut short would read as another line. A long one is too much to lose, though.
        head, tail = re.sub(r"\n.{0,200}\Z", "", head), re.sub(r"\A.{0,200}\n", "", tail)
        return Preview(head + marker + tail, None)

    return draft


def repeat_claims(content: Content, draft: Draft) -> Draft:
    """Return a draft that ends with the locators in the content's own notices, if it has any."""
    end = decode(content.read(max(content.size - NOTICE_SEARCH_SIZE, 0), NOTICE_SEARCH_SIZE))
    claims = "\n".join(earlier_preview(notice.locator) for notice in quoted_notices(end))
    size = stored_size(claims) + len("\n")

    def with_claims(budget: int) -> Preview:
        if not claims or budget < size:
            return draft(budget)
        preview = draft(budget - size)
        above = preview.text and preview.text.removesuffix("\n") + "\n"
        return preview._replace(text=above + claims)

    return with_claims


def _letters(text: str) -> str:
    """Return what quoting and terminal colours leave unchanged."""
    return re.sub(r"\\[nrt]|\W", "", decode(strip_escapes(encode(text))))
