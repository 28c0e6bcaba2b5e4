"""What the scan searches whole blocks for. A match only earns a line the chance to be graded.

Each needle costs a pass over the text, so a long text gets fewer. Every repeat in them is bounded.
"""

import re
from collections.abc import Iterator

from dsh.spill_policy.preview._failures.patterns import FOREIGN_WORDS, NONZERO_EXIT, any_of

_WORD_END = r"(?![a-z_/=-]|\.[a-z])"
# A count of none must not match: a flood of such lines would hide the one whose digit differs.
_NOT_NONE = r'(?!": ?(?:0|null|false)\b|: {1,2}0(?:[,;)\r\n]| \w{1,12}:))'
_ERROR = rf"(?::|(?<![_/-]error)s?(?<!\b0 errors){_WORD_END}{_NOT_NONE})"
_FAIL = (
    r"(?<![_/-]fail)(?<![,:;|=] 0 fail)(?<![(\n]0 fail)(?<!\b0 tests fail)"
    rf"(?:ed|ures?|ing|s)?(?<!\b0 failures){_WORD_END}{_NOT_NONE}"
)

# These see lower case. Each opens with one literal, the rarer the better, even if that is in mid-word:
# such a pattern is ten times faster than an alternation.
_ALWAYS = (
    any_of(rf"rror{_ERROR}"),
    any_of(rf"fa(?:il{_FAIL}|tal\b|ult(?<= fault))"),
    any_of(rf"x(?:ception(?<![_/-]exception){_WORD_END}{_NOT_NONE}|it{NONZERO_EXIT})"),
    any_of(r"panic(?:ked|:)"),
)
# A block is searched for one of these only if it holds the key, in that case. That test is cheaper.
_GATED = {
    b"not ok ": any_of(r"not ok\b"),
    b"CRITICAL": any_of(r"critical\b"),
    b"Killed": any_of(r"killed\b"),
    "✗".encode()[:1]: any_of(r"✗|✘|✖|✕|❌|● "),
    b"!": any_of(r"rr!"),
    b"Traceback": any_of(r"traceback"),
    b'" 5': any_of(r'" 5\d\d '),
    **{word.encode(): any_of(word) for word in FOREIGN_WORDS if not word.isascii()},
}
_THOROUGH = (
    any_of(r"bort(?:ed|ing)\b"),
    any_of(r"f(?:ound(?<=not found)|used(?<=refused)| memory(?<=out of memory)|ile(?<=no such file))"),
    any_of(r"d(?: out(?<=timed out)|enied\b|efined ref| not(?<=could not))"),
    any_of(r"f(?:ehl[eg]|alhou)"),
    any_of(r"crash(?:ed)?\b"),
    any_of(r"warn(?:ing)?\b"),
    any_of(r"rr(?:eur|ore|o)\b"),
    any_of(r"n(?:not(?<=cannot)|able to|o space left|caught|handled)\b"),
    any_of(r"s(?:sertion|evere\b|ig(?:segv|abrt|bus)\b)"),
    any_of(r"\n[ \t]{0,8}+(?:×|⨯|e   |e: |! \w|\d{1,3}\) |\[-\] |\*\* \()"),  # noqa: RUF001
    any_of(r"\[(?:[01];)?[39]1m"),  # red
)

# Where those match too often, as in the names of tests that passed, these are tried in their own case.
# With each comes a pattern that also takes the rest of the line.
EXACT_CASE = {
    any_of(needle): any_of(needle + ".{0,300}+")
    for needle in (r"RROR\b", r"FA(?:IL|TAL)", r"rror(?:\x1b\[[\d;]{0,16}m){0,4}(?::|\[| [A-Z]+\d)")
}


def needles_for(block: bytes, thorough: bool) -> Iterator[re.Pattern[bytes]]:
    """Yield the needles to search the block's lower case for."""
    yield from _ALWAYS
    for gate, needle in _GATED.items():
        # Looking for one byte costs next to nothing, and for a short word rfind beats find.
        if all(byte in block for byte in gate) and block.rfind(gate) >= 0:
            yield needle
    if thorough:
        yield from _THOROUGH
