"""Fits previews and their notices into a call's budget.

The notices are measured first, and the previews share what is left. A host's quoting or a token cap can
still make the whole too large, so the previews then shrink in proportion until it fits.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from dsh.spill_policy._earlier import repeat_claims
from dsh.spill_policy._limits import Limits, joined_size, stored_size
from dsh.spill_policy._plan import Plan
from dsh.spill_policy._result import ToolCall
from dsh.spill_policy._settings import Settings
from dsh.spill_policy._wording import notice, replacement
from dsh.spill_policy.preview._compose import EMPTY, Preview
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._engine import Draft, prepare
from dsh.spill_policy.preview._relevance import Intent

# After an overshoot, aim a little low, since a shorter preview may be denser in tokens or escapes.
_MARGIN = 0.97


class Rendered(NamedTuple):
    texts: dict[str, str]
    """The text for each of the plan's labels."""
    sent_bytes: int
    """Their size as the host sends them."""
    kind: str | None


class Part(NamedTuple):
    """One label's artifact, as its notice describes it."""

    size: int
    lines: int
    ending: str
    """The notice's last lines."""
    prepare: Callable[[int], Draft]
    """Returns the draft of its preview, given the largest budget."""


def previewed(plan: Plan, endings: Sequence[str], settings: Settings, call: ToolCall) -> list[Part]:
    """Return the parts that preview each of the plan's saved texts."""
    style = settings.limits_for(call).preview
    intent = (
        Intent(task=call.task, reason=call.reason, arguments=call.arguments) if settings.use_intent else None
    )

    def draft(content: Content, budget: int) -> Draft:
        return repeat_claims(
            content, prepare(content, style, budget, settings.kinds, intent, plan.already_shown)
        )

    return [
        Part(content.size, content.line_count, ending, partial(draft, content))
        for content, ending in zip(plan.saved.values(), endings, strict=True)
    ]


def render(plan: Plan, parts: Sequence[Part], limits: Limits, target: int) -> Rendered | None:
    """Return a replacement of about `target` bytes, or `None` if its notices alone do not fit."""

    def lay_out(previews: Sequence[Preview]) -> dict[str, str]:
        texts = dict(plan.kept)
        for label, part, preview in zip(plan.saved, parts, previews, strict=True):
            omitted = None if preview.shown_bytes is None else part.size - preview.shown_bytes
            texts[label] = replacement(preview.text, notice(part.size, part.lines, omitted, part.ending))
        return texts

    bare = lay_out([EMPTY] * len(parts))
    sent = plan.as_sent(bare)
    if not limits.allow(sent, limits.max_inline_bytes if plan.is_last else target):
        return None
    bare_size, bare_load = joined_size(sent), limits.token_load(sent)
    budget = (target - bare_size) // len(parts) - len("\n\n")
    drafts = [part.prepare(budget) for part in parts]
    while budget > 0:
        previews = [draft(budget) for draft in drafts]
        texts = lay_out(previews)
        sent = plan.as_sent(texts)
        if (size := joined_size(sent)) > target:
            share = (target - bare_size) / (size - bare_size)
        elif (load := limits.token_load(sent)) > 1:
            share = (1 - bare_load) / (load - bare_load)
        else:
            _, largest = max(zip(parts, previews, strict=True), key=lambda pair: pair[0].size)
            return Rendered(texts, size, largest.kind if largest.text else None)
        budget = int(max(stored_size(preview.text) for preview in previews) * share * _MARGIN)
    return Rendered(bare, bare_size, None)
