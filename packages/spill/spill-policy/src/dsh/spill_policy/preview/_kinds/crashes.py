"""Tells when a text that looks like a document or a tree is really the output of a program that failed."""

from collections.abc import Callable

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import clues_in, has_failure


def has_crash(content: Content, belongs: Callable[[int, bytes], bool]) -> bool:
    """Tell whether an error stands outside the text's own form. `belongs` gets an offset and a line."""
    return any(
        clue.grade.is_error and not (belongs(clue.first, clue.text) and belongs(clue.last, clue.text))
        for clue in clues_in(content)
    ) and has_failure(content)
