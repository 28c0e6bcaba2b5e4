"""Fits previews and their notices into a call's budget.

The notices are measured first, and the previews share what is left. A host's quoting or a token cap can
still make the whole too large, so the previews then shrink in proportion until it fits.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dsh.spill_policy._limits import joined_size, stored_size
from dsh.spill_policy._plan import Plan
from dsh.spill_policy._result import ToolCall
from dsh.spill_policy._settings import Settings
from dsh.spill_policy._wording import NOTICE_SEARCH_SIZE, earlier_preview, notice, quoted_notices, replacement
from dsh.spill_policy.preview._compose import EMPTY, Preview
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._engine import Draft, prepare
from dsh.spill_policy.preview._relevance import Intent
from dsh.spill_policy.text import decode

# After an overshoot, aim a little low, since a shorter preview may be denser in tokens or escapes.
_MARGIN = 0.97


class Rendered(NamedTuple):
    texts: dict[str, str]
    """The text for each of the plan's labels."""
    sent_bytes: int
    """Their size as the host sends them."""
    kind: str | None


def render(plan: Plan, endings: Sequence[str], settings: Settings, call: ToolCall) -> Rendered | None:
    """Return the replacement, or `None` if its notices alone do not fit. `endings` close the notices."""
    limits, contents = settings.limits_for(call), list(plan.saved.values())

    def lay_out(previews: Sequence[Preview]) -> dict[str, str]:
        texts = dict(plan.kept)
        for (label, content), ending, preview in zip(plan.saved.items(), endings, previews, strict=True):
            omitted = None if preview.shown_bytes is None else content.size - preview.shown_bytes
            texts[label] = replacement(
                preview.text, notice(content.size, content.line_count, omitted, ending)
            )
        return texts

    target = limits.target(call.batch_size)
    bare = lay_out([EMPTY] * len(contents))
    sent = plan.as_sent(bare)
    if not limits.allow(sent, limits.max_inline_bytes if plan.is_last else target):
        return None
    bare_size, bare_load = joined_size(sent), limits.token_load(sent)
    budget = (target - bare_size) // len(contents) - len("\n\n")
    intent = (
        Intent(task=call.task, reason=call.reason, arguments=call.arguments) if settings.use_intent else None
    )
    drafts = [
        _keeping_locators(
            content, prepare(content, limits.preview, budget, settings.kinds, intent, plan.already_shown)
        )
        for content in contents
    ]
    while budget > 0:
        previews = [draft(budget) for draft in drafts]
        texts = lay_out(previews)
        sent = plan.as_sent(texts)
        if (size := joined_size(sent)) > target:
            share = (target - bare_size) / (size - bare_size)
        elif (load := limits.token_load(sent)) > 1:
            share = (1 - bare_load) / (load - bare_load)
        else:
            _, largest = max(zip(contents, previews, strict=True), key=lambda pair: pair[0].size)
            return Rendered(texts, size, largest.kind if largest.text else None)
        budget = int(max(stored_size(preview.text) for preview in previews) * share * _MARGIN)
    return Rendered(bare, bare_size, None)


def _keeping_locators(content: Content, draft: Draft) -> Draft:
    """If the content holds notices, as when a proxy has bounded it already, repeat their locators."""
    end = decode(content.read(max(content.size - NOTICE_SEARCH_SIZE, 0), NOTICE_SEARCH_SIZE))
    claims = "\n".join(earlier_preview(locator) for locator, _ in quoted_notices(end))
    size = stored_size(claims) + len("\n")

    def with_claims(budget: int) -> Preview:
        if not claims or budget < size:
            return draft(budget)
        preview = draft(budget - size)
        above = preview.text and preview.text.removesuffix("\n") + "\n"
        return preview._replace(text=above + claims)

    return with_claims
