"""Each tuned weight has a text on which the preview does worse without it."""

import math
from typing import NamedTuple

import pytest

from dsh.spill_policy.preview import preview_text
from dsh.spill_policy.preview._content import TextContent
from dsh.spill_policy.preview._failures import Genre, genre, genre_of
from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._kinds.log import weights

FAILED = "##[error]Process completed with exit code 1.\n"


def word(number):
    return str(number).translate(str.maketrans("0123456789", "kpiourmnst"))


def lines(pattern, count, start=0):
    return "".join(pattern.format(word(number), n=number) + "\n" for number in range(start, start + count))


def passes(count=300):
    return lines("test_{} ... ok", count)


def chatter(count=200, start=0):
    return lines("moved the crate {0} to shelf {0}", count, start)


def spaced(pattern, count=60):
    """Lines that are all different, and far enough apart not to join."""
    return lines(f"{pattern}\n{passes(4)}".rstrip(), count)


def step(name, output):
    return f"##[group]Run {name}\n{output}"


def between(text):
    return passes() + text + passes()


class Case(NamedTuple):
    off: float
    """The value that turns the weight off."""
    text: str
    wanted: str
    """What the preview shows with the weight, and not without."""
    budget: int = 1000
    intent: str | None = None


DISK = "error: the disk is full\n"
REFUSED = "the upload was refused\n"
LONG_REFUSED = f"the upload of {'one file and ' * 7}was refused\n"
ERRORS = spaced("error: part {0} is {0}")
LONG_ERRORS = spaced("error: {0} " + "and so on " * 21 + "{0}", 12)
WARNINGS = lines("warning: {0} is {0}", 200)
FRAMES = lines("\tat shop.{}.run(Shop.java:{n})", 8)
NOTES = chatter(5, 900)

SIGNALS = {
    "ERROR": Case(
        0.6, spaced("{0} failed {0}", 9) + between(DISK) + spaced("the try at {0} failed {0}"), DISK, 600
    ),
    "TOTALS": Case(0, between("cart: 3 failed\n") + "tax: 2 failed\nall: 5 failed\n" + WARNINGS, "cart: 3"),
    "WORD": Case(0, between(REFUSED) + WARNINGS, REFUSED, 600),
    "HINT": Case(0, between("\x1b[31mno toner\x1b[0m\n") + chatter(), "no toner"),
    "WARNING": Case(0, between(chatter() + "warning: old flag\n" * 2 + chatter(200, 500)), "old flag", 1500),
}
WEIGHTS = {
    "FAR": Case(1, ERRORS + passes(900) + between(DISK), DISK),
    "FAR_BYTES": Case(1, ERRORS + passes(900) + between(DISK), DISK),
    "OTHER_STEP": Case(1, step("probe", ERRORS) + step("send", between(REFUSED)) + FAILED, REFUSED),
    "LATER_STEP": Case(
        1, step("a", between(REFUSED)) + FAILED + step("b", spaced("{0} failed {0}")) + FAILED, REFUSED
    ),
    "BEFORE_PASS": Case(1, ERRORS + "9 passed\n" + between(REFUSED), REFUSED),
    "FIRST": Case(1, between(DISK) + passes(600) + ERRORS, DISK),
    "REPEAT": Case(
        1, between(LONG_REFUSED + passes(4) + spaced("{}.c:{n}: " + "it failed " * 10, 7)), LONG_REFUSED, 700
    ),
    "RARITY": Case(
        0,
        spaced("error: user {} not found", 20) + between(DISK) + spaced("error: job {} not found", 99),
        DISK,
    ),
    "DOWN_DETAIL": Case(0, between(DISK + FRAMES) + chatter(), FRAMES),
    "BODY_LINES": Case(0, between(DISK + chatter(2) + FRAMES + passes(4) + ERRORS) + passes(3000), FRAMES),
    "DOWN_PLAIN": Case(0, between(DISK + NOTES) + chatter(), NOTES),
    "LINE_BYTES": Case(
        math.inf,
        between(DISK + lines("{} " + "and so on " * 11, 30) + passes(4) + LONG_REFUSED),
        LONG_REFUSED,
        1100,
    ),
    "UP_DETAIL": Case(0, between(FRAMES + DISK) + chatter(), FRAMES),
    "UP_PLAIN": Case(0, between("In function depth\n" + DISK) + chatter(), "In function depth", 600),
    "ENDING": Case(0, step("a", WARNINGS + NOTES) + FAILED, NOTES),
    "ENDING_BYTES": Case(1, step("a", WARNINGS + NOTES) + FAILED, NOTES),
    "BARE_ENDING_BYTES": Case(1, WARNINGS + NOTES, NOTES),
    "COMMAND": Case(0, passes() + step("make check", chatter()) + FAILED, "Run make check"),
    "ROUTINE": Case(1, between("cannot print\n"), "cannot print"),
    "LIBRARY": Case(1, between(DISK + lines("\tat org.junit.{}.run(Runner.java:1)", 28) + FRAMES), FRAMES),
    "LONG": Case(0, LONG_ERRORS + between(DISK) + LONG_ERRORS, DISK),
    "URGENT": Case(
        math.inf, between(DISK + FRAMES) + chatter(), FRAMES, intent="Which crate was moved to which shelf?"
    ),
    "LEAST": Case(0, step("a", between("a.c needs a tab\nb.c needs a tab\n")) + FAILED, "needs a tab"),
    "STAMP_SHARE": Case(1, lines("2026-01-02T03:04:05Z {}", 400) + DISK, f"\n{word(398)}\n"),
}
SOURCE = "total_{0} = price_{0} * 2"
# For each share: the value that turns it off, a text, and its genre with the share and not without.
SHARES = {
    "_LOG_SHARE": (1, lines("INFO {0}\nbox {0}\ncrate {0}", 400), Genre.LOG),
    "_DOCUMENT_SHARE": (1, lines(SOURCE + "\nbox {0}", 400), Genre.DOCUMENT),
    "_QUOTING_SHARE": (math.inf, lines("{0}.c:1: warning: unused\n" + SOURCE, 400), Genre.LOG),
    "_GENERATED_SHARE": (0, lines("INSERT INTO sales VALUES ({n});", 400), Genre.MIXED),
    "_MIXED_SHARE": (1, lines(SOURCE + "\nbox {0}\nbag {0}\ncan {0}\njar {0}", 400), Genre.MIXED),
}


@pytest.mark.parametrize("name", SIGNALS | WEIGHTS)
def test_a_preview_loses_something_without_the_weight(name, monkeypatch):
    case = (SIGNALS | WEIGHTS)[name]
    assert case.wanted in preview_text(case.text, max_bytes=case.budget, intent=case.intent)
    monkeypatch.setattr(signals if name in SIGNALS else weights, name, case.off)
    assert case.wanted not in preview_text(case.text, max_bytes=case.budget, intent=case.intent)


@pytest.mark.parametrize("name", SHARES)
def test_a_genre_is_mistaken_without_the_share(name, monkeypatch):
    off, text, right = SHARES[name]
    assert genre_of(TextContent(text)) is right
    monkeypatch.setattr(genre, name, off)
    assert genre_of(TextContent(text)) is not right


def test_every_weight_has_a_case():
    assert {name for name in vars(signals) if name.isupper()} == set(SIGNALS)
    assert {name for name in vars(weights) if name.isupper()} == set(WEIGHTS)
    assert {name for name in vars(genre) if name.endswith("_SHARE")} == set(SHARES)
