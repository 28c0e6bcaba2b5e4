"""Chooses the form of preview that suits the content."""

from functools import partial

from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.draft import Draft
from dsh.spill_policy._preview.head_tail import head_tail


def auto(content: Content, max_budget: int) -> Draft:
    """Study the content for budgets up to `max_budget`."""
    return partial(head_tail, content)
