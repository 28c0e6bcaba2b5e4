"""Turns an intent into terms: what to search for, and how much each matters."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from math import log

from dsh.spill_policy.preview._relevance import words
from dsh.spill_policy.preview._relevance.intent import Intent
from dsh.spill_policy.preview._relevance.weights import WEIGHTS
from dsh.spill_policy.text import encode

_MOST_TERMS = 200
_LONGEST_WORD = 80
_HASH = re.compile(r"(?=.*[a-f])[0-9a-f]{7,}")
_LINE_NUMBER = re.compile(r"(?:\b[Ll]ines? |#L|\.[a-z]{1,4}:)(\d{1,7})\b")


class Form(Enum):
    """What may stand next to a term in the text."""

    STEM = auto()
    """It starts a word, and may have an ending."""
    WHOLE = auto()
    """An identifier, an id or a number, as it is."""
    ANYWHERE = auto()
    """Characters of a script without spaces, or a hash, which is often shortened."""


@dataclass(eq=False)
class Term:
    text: str
    form: Form
    weight: float = 0
    is_name: bool = False
    """Whether it is written as a name, an id or a number, which seldom matches by chance."""

    def spellings(self, escaped: bool) -> list[bytes]:
        """Return its bytes, with ASCII in lower case. With `escaped`, also as JSON escapes them."""
        return self._spellings[escaped]

    @cached_property
    def _spellings(self) -> list[list[bytes]]:
        plain = {self.text, self.text.replace("_", ""), self.text.replace("_", "-")}
        escaped = set()
        if not self.text.isascii():
            plain |= {self.text.capitalize(), self.text.upper()}
            escaped = {json.dumps(text)[1:-1] for text in plain}
        return [sorted({encode(text).lower() for text in texts}) for texts in (plain, plain | escaped)]


@dataclass
class Query:
    terms: list[Term] = field(default_factory=list)
    """The weightiest first."""
    pairs: dict[tuple[Term, Term], float] = field(default_factory=dict)
    """The weight of each two terms that the intent has side by side."""
    names: dict[str, float] = field(default_factory=dict)
    """The weight of each word as it was written, for a piece whose name it is."""
    lines: list[int] = field(default_factory=list)
    """The line numbers that the intent mentions."""


def query_of(intent: Intent) -> Query:
    terms: dict[tuple[str, Form], Term] = {}
    mentions: defaultdict[object, list[float]] = defaultdict(list)
    names: defaultdict[str, list[float]] = defaultdict(list)
    lines: list[int] = []

    def mention(text: str, form: Form, weight: float, is_name: bool = False) -> Term:
        term = terms.get((text, form)) or terms.setdefault((text, form), Term(text, form))
        term.is_name |= is_name
        mentions[term].append(weight)
        return term

    for text, weight in intent.texts():
        lines += map(int, _LINE_NUMBER.findall(text))
        sequence = []
        for match in words.WORD.finditer(text):
            word = match[0]
            if match["unspaced"]:
                for pair in words.character_pairs(word):
                    mention(pair, Form.ANYWHERE, weight)
                continue
            if len(word) > _LONGEST_WORD:
                continue
            parts, is_name = words.parts(word), _is_name(text, match)
            if is_name or word.lower() not in words.STOP_WORDS:
                names[word].append(weight)
            if len(parts) > 1:
                mention("_".join(parts), Form.WHOLE, weight, is_name=True)
            for part in parts:
                if not part.isalpha() and any(map(str.isdigit, part)):
                    form = Form.ANYWHERE if _HASH.fullmatch(part) else Form.WHOLE
                    sequence.append(mention(part, form, weight, is_name=len(part) > 2))
                elif len(part) > 1 and (part not in words.STOP_WORDS or (is_name and len(parts) == 1)):
                    sequence.append(mention(words.stem(part), Form.STEM, weight, is_name and len(parts) == 1))
        for neighbours in pairwise(sequence):
            mentions[neighbours].append(weight)

    for term in terms.values():
        term.weight = _combined(mentions.pop(term))
    kept = sorted(terms.values(), key=lambda term: -term.weight)[:_MOST_TERMS]
    pairs = {pair: _combined(weights) for pair, weights in mentions.items() if isinstance(pair, tuple)}
    return Query(kept, pairs, {name: _combined(weights) for name, weights in names.items()}, lines[:8])


def _combined(weights: list[float]) -> float:
    """A word that is repeated matters more, but not in proportion."""
    return max(weights) * (1 + WEIGHTS.repeat * log(len(weights)))


def _is_name(text: str, word: re.Match[str]) -> bool:
    """Tell whether a word is written as code or as a proper name, rather than as plain language."""
    before, after = text[max(word.start() - 2, 0) : word.start()], text[word.end() : word.end() + 1]
    if (
        "_" in word[0]
        or before.endswith("`")
        or after in ("(", "`")
        or (before[-1:] == "." and before != ". ")
    ):
        return True
    if word[0].islower() or word[0].lower() in words.STOP_WORDS:
        return False
    starts_sentence = not before.strip() or before[0] in ".?!:\n"
    return not (starts_sentence and word[0].istitle())
