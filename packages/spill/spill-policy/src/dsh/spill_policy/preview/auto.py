"""Chooses the form of preview that suits the content."""

from functools import partial

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import Draft
from dsh.spill_policy.preview.diff import diff
from dsh.spill_policy.preview.head_tail import head_tail
from dsh.spill_policy.preview.json_outline import json_outline
from dsh.spill_policy.preview.kind import Kind, classify, reports_a_crash, tells_of_failure
from dsh.spill_policy.preview.log import LogDraft
from dsh.spill_policy.preview.scan import scan
from dsh.spill_policy.preview.table import sniff, table


def auto(content: Content, max_budget: int) -> Draft:
    """Study the content for budgets up to `max_budget`."""
    plain = partial(head_tail, content)
    if draft := json_outline(content) or diff(content, max_budget):
        return draft
    dialect = sniff(content)
    if dialect and dialect.has_header:
        if rows := table(content, dialect, max_budget):
            return rows
        dialect = None
    kind = classify(content)
    clues = scan(content)
    if kind is Kind.DOCUMENT:
        return LogDraft(content, clues, max_budget) if reports_a_crash(content, clues) else plain
    failed = tells_of_failure(kind, clues)
    # Without a header, a table may be a log whose lines are split by tabs.
    if dialect and not failed and (rows := table(content, dialect, max_budget)):
        return rows
    return LogDraft(content, clues, max_budget) if kind is Kind.LOG or failed else plain
