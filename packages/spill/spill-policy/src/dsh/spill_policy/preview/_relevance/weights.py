"""Every tuned weight of the ranking, each with its reason. scripts/score_previews.py measures a change."""

from typing import NamedTuple


class Weights(NamedTuple):
    # What a term weighs, beside a word of the task or the reason.
    arguments: float = 0.4  # they mostly say what was asked of the tool, which all of its output answers
    repeat: float = 0.8  # a bug report comes back to its subject
    pair: float = 0.5  # two terms side by side, as in the intent: a phrase, a dotted name or a path
    line: float = 3.0  # a line number, as a traceback or the model gives it

    # What a part gains from its surroundings, beside the best part's own score of 1.
    unit: float = 0.6  # the whole function or passage
    neighbour: float = 0.25  # an answer often stands next to the question's words
    outer_name: float = 0.5  # naming a class says less than naming the method, which is worth 1
    long_unit: float = 0.15  # exponent: each part of a long function is less likely to be the one
    least_hit: float = 0.12  # under this share of the best, the kind is not asked about a hit
    least: float = 0.2  # and under this, a piece does not match

    # How convincing a match is: the weight of the terms that it holds, over the length of the query.
    name: float = 2.5  # a name, an id or a number counts as this many words
    chance: float = 0.4  # one word of an unrelated sentence gives about this, and earns no room
    sure: float = 1.1  # and from here matches may take all of it


WEIGHTS = Weights()
