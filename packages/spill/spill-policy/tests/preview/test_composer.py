"""What any kind gets from the composer."""

import logging
import random
import re

import pytest

from dsh.spill_policy.preview import Note, Quote, Reading, preview_text

LINES = [f"row {number:04} of the text" for number in range(1, 2001)]
TEXT = "".join(line + "\n" for line in LINES)
WIDTH = len(LINES[0]) + 1


def line(number, **options):
    return Quote((number - 1) * WIDTH, number * WIDTH, **options)


def shown_with(*pieces, max_bytes=600, text=TEXT, reading=Reading):
    class Fixed:
        name = "fixed"

        def read(self, content, max_bytes):
            return reading(content, pieces)

    return preview_text(text, max_bytes=max_bytes, kinds=[Fixed()])


def test_text_that_fits_comes_back_itself():
    assert preview_text(TEXT, max_bytes=len(TEXT)) is TEXT


@pytest.mark.parametrize(
    ("arguments", "error"), [({"text": b"x"}, TypeError), ({"text": "x", "max_bytes": 0}, ValueError)]
)
def test_a_wrong_argument_is_named(arguments, error):
    with pytest.raises(error, match=list(arguments)[-1]):
        preview_text(**arguments)


def test_quotes_stand_in_the_texts_order_between_its_ends(numbered):
    kept = numbered(shown_with(line(1500), line(700)))
    assert {1, 700, 1500, 2000} <= set(kept)
    assert kept == {number: LINES[number - 1] for number in kept}


def test_a_quote_brings_what_it_stands_under(numbered):
    assert {300, 500, 900} <= set(numbered(shown_with(line(900, under=line(500, under=line(300))))))


def test_a_quote_that_does_not_fit_leaves_no_heading_behind(numbered):
    too_long = Quote(900 * WIDTH, 1000 * WIDTH, under=line(500))
    assert shown_with(too_long, line(700)) == shown_with(line(700))


def test_a_quote_that_cannot_stand_alone_only_extends_another(numbered):
    kept = numbered(shown_with(line(700), line(701, alone=False), line(900, alone=False)))
    assert 701 in kept
    assert 900 not in kept


def test_notes_that_do_not_fit_are_counted():
    heading = Note("Parts:", total=500, noun="part")
    shown = shown_with(*(Note(f"part {n}", 500 - n, under=heading) for n in range(500)))
    listed = [int(number) for number in re.findall(r"^part (\d+)$", shown, re.M)]
    assert listed == sorted(range(len(listed)), reverse=True) != []
    assert f"\nand {500 - len(listed)} more parts]\n" in shown


def test_a_reading_without_ends_gives_its_notes_alone():
    class Bare(Reading):
        def ends(self, max_bytes):
            return []

    assert shown_with(Note("Not text"), reading=Bare) == "[Not text]\n"


def test_a_kind_that_raises_gives_head_tail(caplog):
    def broken(content, pieces):
        raise KeyError("oops")

    assert shown_with(reading=broken) == shown_with()
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    caplog.clear()


@pytest.mark.parametrize("seed", range(60))
def test_any_pieces_keep_the_budget_and_every_marker_is_true(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("abc \n", [9, 9, 9, 5, rng.random() * 3], k=20_000))
    starts = [rng.randrange(-50, 20_100) for _ in range(rng.randrange(40))]
    quotes = [Quote(start, start + rng.randrange(400), alone=rng.random() < 0.8) for start in starts]
    budget = rng.randrange(200, 4000)

    shown = shown_with(*quotes, text=text, max_bytes=budget)

    assert len(shown) <= budget
    offsets = [0, *(match.end() for match in re.finditer("\n", text)), len(text)]
    rebuilt, rest = "", shown
    for gap in re.finditer(r"\[\.\.\. (?:bytes (\d+)-(\d+), in )?lines? (\d+)(?:-(\d+))? \.\.\.\]\n", shown):
        first, last = int(gap[3]), int(gap[4] or gap[3])
        start, end = (int(gap[1]), int(gap[2]) + 1) if gap[1] else (offsets[first - 1], offsets[last])
        assert (text.count("\n", 0, start) + 1, text.count("\n", 0, end - 1) + 1) == (first, last)
        quoted, _, rest = rest.partition(gap[0])
        rebuilt += quoted[: start - len(rebuilt)] + text[start:end]
    assert rebuilt + rest == text


def test_a_gap_before_a_redrawn_part_of_a_line_names_that_line():
    state = "error: " + "word " * 200
    shown = preview_text(
        "$ make\n" + "\r".join(f"{n} {state}" for n in range(200)), max_bytes=900, intent="77 error"
    )
    assert set(re.findall(r", in (lines? [\d-]+) \.\.\.\]", shown)) == {"line 2"}
