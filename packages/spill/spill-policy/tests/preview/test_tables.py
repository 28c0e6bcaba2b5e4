import csv
import io
import json
import re

import pytest

from dsh.spill_policy.preview import preview_text, read_records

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


def pods(count):
    rows = [["NAME", "READY", "STATUS", "RESTARTS", "NOMINATED NODE"]]
    rows += [[f"web-{n}", "1/1", "Running", "0", "<none>"] for n in range(count)]
    rows[300][1:4] = "0/1", "CrashLoopBackOff", "7 (2m ago)"
    return "".join("{:10}{:8}{:19}{:13}{}\n".format(*row) for row in rows)


def test_an_aligned_table_gives_its_values_and_its_odd_row(preview):
    shown = preview(pods(600))
    assert "[Aligned table: 5 columns, 600 rows after the header on line 1\n" in shown
    assert '\nSTATUS: "Running" 599, "CrashLoopBackOff" 1\n' in shown
    assert "\nweb-299   0/1     CrashLoopBackOff   7 (2m ago)   <none>\n" in shown


def test_an_error_between_aligned_rows_is_shown_and_not_counted(preview):
    error = "Error from server (Forbidden): pods is forbidden in this namespace\n"
    shown = preview(pods(600).replace("web-400 ", error + "web-400 "))
    assert error in shown
    assert " 600 rows " in shown


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (
            "USER   PID %CPU    VSZ   RSS TTY COMMAND\n"
            + "root     1  0.1  67952 18424 ?   init --system  now\n" * 5
            + "www   1257  2.4 2094568 157176 ? node app.js\n",
            {"USER": "www", "PID": 1257, "%CPU": 2.4, "VSZ": 2094568, "RSS": 157176, "TTY": "?"}
            | {"COMMAND": "node app.js"},
        ),
        (
            "Filesystem Size Use% Mounted on\n/dev/vda   252G  30% /\nshm         64M   1% /dev/shm\n"
            "tmpfs       12G   0% /dev\n",
            {"Filesystem": "tmpfs", "Size": "12G", "Use%": "0%", "Mounted on": "/dev"},
        ),
        (
            "CONTAINER ID   STATUS       PORTS    NAMES\n" + "4f66ad9a0b2e   Up 2 hours            web\n" * 3,
            {"CONTAINER ID": "4f66ad9a0b2e", "STATUS": "Up 2 hours", "PORTS": "", "NAMES": "web"},
        ),
        (
            "total 8\n" + "-rw-r--r-- 1 root staff  512 Feb 17  2023 my notes.txt\n" * 3,
            {"mode": "-rw-r--r--", "links": 1, "owner": "root", "group": "staff", "size": 512}
            | {"modified": "Feb 17  2023", "name": "my notes.txt"},
        ),
        ("| a | b |\n|---|---|\n" + "| 1 | x \\| y |\n" * 3, {"a": 1, "b": "x | y"}),
    ],
    ids=["ps", "df", "docker", "ls", "Markdown"],
)
def test_cells_are_split_where_the_tool_meant(text, last):
    assert json.loads(list(read_records(text).values)[-1]) == last


def test_two_stray_quotes_join_no_rows(preview):
    text = spell([HEADER, *records(2000)], delimiter="\t")
    assert " 2000 rows " in preview(text.replace("Köln 500\t", '"Heroes\t').replace("Köln 600\t", '12"\t'))


def test_failover_is_no_failure_but_a_failed_row_is_shown_from_any_depth(preview):
    rows = [[n, f"Köln {n}", f"failover {n}"] for n in range(70_000)]
    rows[66_000][2] = "disk failed"
    shown = preview(spell([HEADER, *rows]))
    assert "\n66000,Köln 66000,disk failed\n" in shown
    assert " 70000 rows " in shown
    assert shown.count("[... lines") == 2


def test_counts_of_the_first_rows_only_say_so(preview):
    shown = preview(spell([HEADER, *records(70_000, "fine")]))
    assert re.search(
        r'70000 rows after the header on line 1\nIn the first (\d+) rows:\nnote: "fine" \1\]', shown
    )


def test_past_the_limit_on_work_the_count_is_a_lower_bound(preview):
    assert "CSV: 2 columns, at least " in preview("a,b\n" + '1,"\n"\n' * 20_000)


def test_a_fence_changes_only_the_line_numbers(preview):
    text = spell([HEADER, *records(900)])
    assert "[CSV: 3 columns, 900 rows after the header on line 2\n" in preview(f"```csv\n{text}```\n")


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[1;32mINFO\x1b[0;39m step {n} \x1b[2;37mdone\x1b[0m",
        "ok  \tshop/p{n}\t0.{n}s",
        "12:00:{n}  INFO  sent  {n}",
    ],
)
def test_a_log_that_passes_is_no_table_either(line, draw):
    assert draw("".join(line.format(n=n) + "\n" for n in range(999))).kind != "table"


@pytest.mark.parametrize("note", ["plain", "two\nlines", "word " * 400])
def test_the_intent_finds_a_row_and_shows_it_under_the_header(note):
    rows = records(900, note)
    rows[450][2] += " Zanzibar"
    shown = preview_text("Report\n" * 4 + spell([HEADER, *rows]), intent="Which went to Zanzibar?")
    assert re.search(r"(?s)\nid,city,note\n.*\n450,Köln 450,.*Zanzibar", shown)


@pytest.mark.parametrize(
    ("top", "row"),
    [
        (" id | note  \n----+-------\n", "  1 | two  +\n    | lines\n  2 | C++\n"),
        ("+--+--+\n| id | note |\n+--+--+\n", "| 1 | two |\n|  | lines |\n+--+--+\n| 2 | C++ |\n+--+--+\n"),
    ],
    ids=["psql", "sqlite3"],
)
def test_a_boxed_row_of_several_lines_is_one_row(top, row, preview):
    assert " 4000 rows " in preview(top + row * 2000)
    records = list(map(json.loads, read_records(top + row * 2000).values))
    assert records == [{"id": 1, "note": "two\nlines"}, {"id": 2, "note": "C++"}] * 2000


def test_a_row_that_names_an_exception_is_shown(preview):
    rows = [f"{n},worker,step {n} is done\n" for n in range(3000)]
    rows[900] = "900,worker,NullPointerException in Cart\n"
    assert rows[900] in preview("id,source,message\n" + "".join(rows))


def test_capitals_in_a_comment_are_no_header(draw):
    grammar = "# node ::=\n#   ALIAS\n" + "#   | tag content\n" * 60 + "class Parser:\n"
    code = "".join(f"    def parse_{n}(self):\n        return self.tokens[{n}]\n" for n in range(300))
    assert draw(grammar + code).kind == "source"
