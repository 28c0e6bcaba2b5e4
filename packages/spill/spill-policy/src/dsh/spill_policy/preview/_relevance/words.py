"""How text splits into words, and which words say nothing."""

import re

# Scripts that put no spaces between words, or join particles to them: Chinese, Japanese, Korean, Thai, Lao,
# Burmese and Khmer. Their terms are pairs of characters.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
)
# Accents, and the vowel signs of India's scripts, are not `\w`.
_MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|(?:[^\W{_UNSPACED}]|[{_MARKS}])+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Japanese writes its grammar in hiragana, and Chinese with a few characters.
_GRAMMAR = re.compile("什么|怎么|如何|[\u3040-\u309f的了吗呢是在和哪]+")

_ENDINGS = (
    *("izations", "ization", "ations", "ation", "ities", "ments", "ating", "ions", "ings", "ment", "ated"),
    *(
        "ates",
        "ity",
        "ion",
        "ing",
        "ies",
        "ied",
        "ate",
        "ive",
        "ers",
        "ors",
        "ed",
        "es",
        "er",
        "or",
        "ly",
        "al",
    ),
    *("s", "e", "y"),
)
_SHORT_ENDINGS = ("ing", "ies", "ied", "ed", "es", "s", "e", "y")

# Words of grammar, and the words that any request or any agent's remark holds.
STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below between
    both but by can cannot could d did didn do does doesn doing don done during each either else even ever
    every few for from further had has have having he her here his how however i if in into is isn it its
    itself just ll m many may me might more most much must my no nor not now of off on once one only onto or
    other our out over own per re s same shall she should since so some still such t than that the their
    them then there these they this those though through thus to too under until up upon us ve very via was
    we were what when where whether which while who whom whose why will with within without won would yes
    yet you your

    check examine find get give go going help know let lets like likely look looking looks make need needs
    ok okay please see seem seems show take tell think try understand use used using want way work
    """.split()  # noqa: SIM905
)


def parts(word: str) -> list[str]:
    """Split an identifier at its underscores and humps. A run with a digit is an id, and stays whole."""
    found: list[str] = []
    for run in filter(None, word.split("_")):
        found += _PART.findall(run) if run.isascii() and run.isalpha() else [run]
    return [part.lower() for part in found]


def character_pairs(run: str) -> list[str]:
    """Return the terms of text without spaces."""
    words = [word for word in _GRAMMAR.split(run) if word] or [run]
    return [word[at : at + 2] for word in words for at in range(max(len(word) - 1, 1))]


def stem(word: str) -> str:
    """Return the start that a lower-case word shares with its inflections."""
    if not word.isascii():
        return word[: max(len(word) - 2, 4)]
    for ending in _ENDINGS:
        root = word.removesuffix(ending)
        if root != word and len(root) >= (3 if ending in _SHORT_ENDINGS else 5):
            if ending == "s" and root.endswith(("s", "u", "i")):
                return word
            # As in "running" and "stopped".
            return root[:-1] if ending in ("ing", "ed") and root[-1] == root[-2] and len(root) > 3 else root
    return word
