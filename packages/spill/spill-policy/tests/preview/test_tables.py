import csv
import io
import json

import pytest

HEADER = ["id", "city", "note"]


def spell(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


def records(count, note="error: none"):
    return [[n, f"Köln {n}", note] for n in range(count)]


@pytest.mark.parametrize(
    ("dialect", "name"),
    [
        ({}, "CSV"),
        ({"lineterminator": "\r\n", "quoting": csv.QUOTE_ALL}, "CSV"),
        ({"delimiter": "\t"}, "TSV"),
        ({"delimiter": ";"}, 'Table split by ";"'),
    ],
)
@pytest.mark.parametrize("note", ["error: none", 'two\nlines, and a "quote"'])
def test_a_table_shows_its_header_its_count_and_whole_rows(dialect, name, note, draw):
    rows = [HEADER, *records(9000, note)]
    shown = draw(spell(rows, **dialect))
    head, rest = shown.text.split("[... lines ")
    gap, rest = rest.split("\n", 1)
    summary, tail = rest.split("]\n", 1)
    assert summary.split("\n") == [
        f"[{name}: 3 columns, 9000 rows after the header on line 1",
        f"note: {json.dumps(note)} 9000",
    ]
    assert head in {spell(rows[:count], **dialect) for count in range(10, 99)}
    assert tail in {spell(rows[-count:], **dialect) for count in range(10, 99)}
    assert gap.startswith(f"{head.count(chr(10)) + 1}-")
    assert shown.shown_bytes == len((head + tail).encode())


def test_titles_and_empty_rows_are_not_counted(preview):
    text = "\ufeffSales report,,\n\n" + spell([HEADER, *records(500), ["", "", ""], [], *records(500)])
    assert "[CSV: 3 columns, 1000 rows after the header on line 3\n" in preview(text)


def test_spaces_around_the_names_leave_a_header_a_header(preview):
    assert "1000 rows after the header" in preview(" id , city , note \n" + spell(records(1000)))


def test_a_last_row_with_no_newline_is_counted_and_shown(preview):
    shown = preview(spell([HEADER, *records(1000)]).rstrip())
    assert "1000 rows" in shown
    assert shown.endswith("\n999,Köln 999,error: none")


def test_a_quote_inside_a_bare_cell_is_a_character(preview):
    assert "1000 rows" in preview("id,part\n" + "".join(f'{n},{n}" pipe\n' for n in range(1000)))


def test_a_table_with_no_header_claims_none(preview):
    assert "[CSV: 3 columns, 1000 rows and no header\n" in preview(spell(records(1000, 1.5)))


def test_rows_wider_than_the_budget_are_cut_but_still_counted(preview):
    shown = preview(spell([HEADER, *records(20, "x" * 5000)]))
    assert shown.startswith("id,city,note\n0,")
    assert "20 rows" in shown


@pytest.mark.parametrize(
    "line", ["2026-01-02 03:04:05,{n:03} INFO sent, acked, stored", "ok  \texample.com/shop/p{n}\t0.{n}s"]
)
def test_a_log_with_commas_or_tabs_is_still_a_log(line, preview):
    half = "".join(line.format(n=n) + "\n" for n in range(999))
    shown = preview(half + "FAIL\texample.com/shop/cart\t0.1s\n" + half)
    assert "FAIL\t" in shown
    assert "columns" not in shown


def test_a_first_line_that_is_like_the_others_is_no_header(preview):
    assert "header" not in preview("".join(f"Epoch {n}, loss: 0.{n}, acc: 0.{n}\n" for n in range(999)))


def test_a_table_that_a_crash_interrupts_shows_the_crash(preview):
    half = spell(records(999))
    assert "\nOSError: disk full\n" in preview(spell([HEADER]) + half + "OSError: disk full\n" + half)


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_a_quote_that_never_closes_swallows_no_rows(delimiter, preview):
    text = spell([HEADER, *records(2000)], delimiter=delimiter).replace("Köln 500", '"Heroes')
    assert "3 columns, 2000 rows after the header on line 1\n" in preview(text)


def test_rows_of_another_width_are_owned_up_to(preview):
    shown = preview(spell([HEADER, *records(500), ["x", "y"], *records(500), ["(1001 rows)"]]))
    assert "1001 rows after the header on line 1, 1 of another width\n" in shown
    assert "\nx,y\n" in shown


def test_a_table_of_long_texts_is_counted(preview):
    assert "20 rows" in preview(spell([HEADER, *records(20, "a line, of text\n" * 5000)]))
