"""Fits previews and their notices into a call's budget."""

from collections.abc import Sequence

from dsh.spill_policy._limits import Limits, stored_size
from dsh.spill_policy._plan import Plan
from dsh.spill_policy._wording import notice, replacement
from dsh.spill_policy.preview._compose import EMPTY, Preview
from dsh.spill_policy.preview._engine import prepare

# After an overshoot, aim a little low, since a shorter preview may be denser in tokens or escapes.
_MARGIN = 0.97


def render(plan: Plan, whereabouts: Sequence[str], limits: Limits, batch_size: int) -> dict[str, str] | None:
    """Return the text for each of the plan's labels, or `None` if the notices alone would break a cap."""

    def lay_out(previews: Sequence[Preview]) -> dict[str, str]:
        texts = dict(plan.kept)
        for (label, content), where, preview in zip(plan.saved.items(), whereabouts, previews, strict=True):
            omitted = None if preview.shown_bytes is None else content.size - preview.shown_bytes
            texts[label] = replacement(preview.text, notice(content.size, content.line_count, omitted, where))
        return texts

    count, target = len(plan.saved), limits.target(batch_size)
    bare = lay_out([EMPTY] * count)
    sent = plan.as_sent(bare)
    if not limits.allow(sent, limits.max_inline_bytes):
        return None
    bare_size, bare_load = stored_size("\n".join(sent)), limits.token_load(sent)
    budget = (target - bare_size) // count - len("\n\n")
    drafts = [prepare(content, limits.preview, budget) for content in plan.saved.values()]
    while budget > 0:
        previews = [draft(budget) for draft in drafts]
        texts = lay_out(previews)
        sent = plan.as_sent(texts)
        if (size := stored_size("\n".join(sent))) > target:
            share = (target - bare_size) / (size - bare_size)
        elif (load := limits.token_load(sent)) > 1:
            share = (1 - bare_load) / (load - bare_load)
        else:
            return texts
        budget = int(max(stored_size(preview.text) for preview in previews) * share * _MARGIN)
    return bare
