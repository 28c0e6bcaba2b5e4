import csv
import io
import json
import sqlite3
from contextlib import closing

import pytest

from dsh.spill_policy.preview import read_records


def read(text):
    records = read_records(text)
    return records and (records.reading, [json.loads(value) for value in records.values])


PEOPLE = [{"id": 1, "name": "Ann Lee", "zip": "007"}, {"id": 20, "name": "Zoë", "zip": "12"}] * 2


@pytest.mark.parametrize(
    ("reading", "top", "row", "bottom"),
    [
        ("CSV", "id,name,zip\n", "{id},{name},{zip}\n", ""),
        ("CSV", '\ufeffStaff,,\r\n\r\n"id","name","zip"\r\n', '"{id}","{name}","{zip}"\r\n', ",,\r\n"),
        ("CSV", "id,name,zip\r", "{id},{name},{zip}\r", ""),
        ("CSV", "```csv\nid, name, zip\n", "{id}, {name}, {zip}\n", "```"),
        ("CSV", "id,name,zip,\n", "{id},{name},{zip},\n", ""),
        ("CSV", "id,name,zip\n", "{id},{name},{zip},\n", ""),
        ("TSV", "id\tname\tzip\n", "{id}\t{name}\t{zip}\n", ""),
        ('table split by "|"', "id|name|zip\n", "{id}|{name}|{zip}\n", ""),
        ("table with bars", "| id | name | zip |\n|--:|:--|---|\n", "| {id} | {name} | {zip} |\n", ""),
        ("table with bars", " id | name | zip\n----+------+----\n", "{id} | {name} | {zip}\n", "(4 rows)\n"),
        ("table with bars", "┌──┐\n│ id │ name │ zip │\n├──┼──┤\n", "│ {id} │ {name} │ {zip} │\n", "└──┘\n"),
        ("aligned table", "id name    zip\n-- ------- ---\n", "{id:2} {name:7} {zip}\n", ""),
        ("aligned table", "id   name      zip\n", "{id:<4} {name:9} {zip}\n", ""),
    ],
)
def test_each_form_of_table_gives_the_same_records(reading, top, row, bottom):
    assert read(top + "".join(row.format(**person) for person in PEOPLE * 9) + bottom) == (
        reading,
        PEOPLE * 9,
    )


def test_numbers_keep_their_digits_and_gaps_among_them_are_null():
    values = read_records("big,price,note\n12345678901234567890123,1.10,\n,NULL,NULL\n-0,1E-400,x\n").values
    assert list(values) == [
        '{"big":12345678901234567890123,"price":1.10,"note":""}',
        '{"big":null,"price":null,"note":"NULL"}',
        '{"big":-0,"price":1E-400,"note":"x"}',
    ]


def test_one_late_word_makes_the_whole_column_text():
    _, records = read("id,size\n" + "1,2\n" * 70_000 + "3,big\n")
    assert (len(records), records[0]) == (70_001, {"id": 1, "size": "2"})


def test_no_cell_is_lost_to_a_missing_or_repeated_name():
    _, records = read("a,a,\n" + "1,2,3\n" * 20 + "4,5,6,7\n8,9\n")
    assert records[-2:] == [
        {"a": 4, "a_2": 5, "column3": 6, "column4": 7},
        {"a": 8, "a_2": 9, "column3": None},
    ]


def test_quoted_cells_of_any_size_are_read_as_the_csv_module_wrote_them():
    notes = ['two\nlines, and a "quote"', "é" * 90, "a, line\n" * 40_000, "\n\n", *["x\ny"] * 30_000]
    file = io.StringIO()
    csv.writer(file).writerows([["id", "note"], *enumerate(notes)])
    assert [record["note"] for record in read(file.getvalue())[1]] == notes


def test_a_dump_with_no_header_gets_numbered_columns():
    with closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute("values (1, 'a', 'failed'), (2, 'b', 'ok'), (3, 'c', 'ok')").fetchall()
    _, records = read("".join("|".join(map(str, row)) + "\n" for row in rows))
    assert records[0] == {"column1": 1, "column2": "a", "column3": "failed"}


DOCUMENT = {"people": PEOPLE * 900, "note": 'it\'s "so"\n\x00😀\U000e0001', "next": None, "more": True}


@pytest.mark.parametrize(
    ("reading", "text"),
    [
        ("JSON", json.dumps(DOCUMENT)),
        ("JSON among other text", f"Status: 200\nBody: {json.dumps(DOCUMENT)}\nDone in 0.3s\n"),
        ("JSON among other text", f"```json\n{json.dumps(DOCUMENT, indent=2)}\n```"),
        ("Python repr", repr(DOCUMENT)),
    ],
    ids=range(4),
)
def test_wrapped_json_is_the_one_document(reading, text):
    assert read(text) == (reading, [DOCUMENT])


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_a_sequence_gives_each_value_and_no_other_line(indent):
    half = "".join(json.dumps(person, indent=indent) + "\n" for person in PEOPLE * 300)
    assert read(f"{half}[INFO] half way\n{half}")[1] == PEOPLE * 600


def test_a_repr_may_hold_tuples_and_objects():
    text = "[{1: (2,), 'at': datetime.date(2026, 1, 5), 'by': User(id=7, role=<Role.A: 1>), "
    text += "'raw': b'x', 'sum': Decimal('1.5')}]"
    expected = {
        "1": [2],
        "at": "datetime.date(2026, 1, 5)",
        "by": {"id": 7, "role": "<Role.A: 1>"},
        "raw": "x",
        "sum": "Decimal('1.5')",
    }
    assert read(text) == ("Python repr", [[expected]])


def test_a_file_reads_like_its_text():
    assert read(io.BytesIO("a,b\n1,é\n2,ü\n".encode())) == ("CSV", [{"a": 1, "b": "é"}, {"a": 2, "b": "ü"}])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Dear Ann, thank you.\nYours, Zoë\n",
        "[INFO] started\n[1/2] built\n",
        '{"a": [1, 2,}',
        '[\n{"a": 1},\n{"a": 2},\n]\n',
        json.dumps(DOCUMENT, indent=0)[:-9],
        "ok  \tshop/a\t0.1s\nok  \tshop/b\t(cached)\n" * 9,
        "web: [80, 81, 443]\ndb: [5432, 5433, 5434]\ncache: [1, 2, 3]\n",
    ],
    ids=range(8),
)
def test_other_text_and_broken_json_have_no_records(text):
    assert read_records(text) is None
