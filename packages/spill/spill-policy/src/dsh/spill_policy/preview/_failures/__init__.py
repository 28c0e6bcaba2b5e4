"""Finds what reports a failure. Several kinds ask, so each answer is worked out once for a text.

`scan` finds the lines that may report one, `grading` judges a single line, and `genre` tells a program's
output from source code and prose, where the same words mean nothing.
"""

from dsh.spill_policy.preview._failures.causes import cause_of
from dsh.spill_policy.preview._failures.genre import Genre, genre_of, has_failure
from dsh.spill_policy.preview._failures.grading import Grade, grade
from dsh.spill_policy.preview._failures.patterns import STAMP
from dsh.spill_policy.preview._failures.scan import Clue, clues_in, whole_lines

__all__ = [
    "STAMP",
    "Clue",
    "Genre",
    "Grade",
    "cause_of",
    "clues_in",
    "genre_of",
    "grade",
    "has_failure",
    "whole_lines",
]
