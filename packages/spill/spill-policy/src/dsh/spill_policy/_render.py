"""Fits previews and their notices into a call's budget."""

from collections.abc import Sequence

from dsh.spill_policy._limits import Limits, stored_size
from dsh.spill_policy._preview import prepare
from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._wording import notice, replacement

# Aim a little under the token cap, since a shorter preview may be denser in tokens.
_TOKEN_MARGIN = 0.97


def render(
    parts: Sequence[tuple[Content, str]], kept: Sequence[str], limits: Limits, batch_size: int
) -> list[str] | None:
    """Return a replacement for each content and its whereabouts, leaving room for the `kept` texts.

    Return `None` if the notices alone would break a cap.
    """

    def note(content: Content, whereabouts: str, shown: int | None) -> str:
        return notice(
            content.size, content.line_count, None if shown is None else content.size - shown, whereabouts
        )

    bare = [note(content, whereabouts, 0) for content, whereabouts in parts]
    if not limits.allow([*bare, *kept], limits.max_inline_bytes):
        return None
    overhead = stored_size("\n".join([*bare, *kept])) + len("\n\n") * len(parts)
    budget = (limits.target(batch_size) - overhead) // len(parts)
    drafts = [prepare(content, limits.preview, budget) for content, _ in parts]
    bare_load = limits.token_load([*bare, *kept])
    while budget > 0:
        previews = [draft(budget) for draft in drafts]
        texts = [
            replacement(preview.text, note(*part, preview.shown_bytes))
            for preview, part in zip(previews, parts, strict=True)
        ]
        load = limits.token_load([*texts, *kept])
        if load <= 1:
            return texts
        used = max(stored_size(preview.text) for preview in previews)
        budget = int(used * _TOKEN_MARGIN * (1 - bare_load) / (load - bare_load))
    return bare
