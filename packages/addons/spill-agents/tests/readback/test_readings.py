"""What a query makes of text that is not plain JSON."""

import json

import pytest

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_policy.preview import read_records

ROWS = [{"id": f"{n:03}", "name": f"part {n}", "price": n + 0.5} for n in range(1, 31)]
CELLS = [list(ROWS[0]), *(list(map(str, row.values())) for row in ROWS)]
RULE = "+-----+---------+-------+\n"


def table(form):
    return [form.format(*cells) + "\n" for cells in CELLS]


@pytest.fixture
def read(shelf):
    """Return a function that gives a text's values, and the answer's note on how it was read."""

    async def values(text):
        result, _, note = (await SpillTools(shelf).query(shelf.put(text), ".", slurp=True)).partition("\n")
        return json.loads(result), note

    return values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("".join(table("{},{},{}")), ROWS),
        ("\ufeff" + "".join(table('"{}";"{}";{}\r')), ROWS),
        ("".join(table('"{}"\t"{}"\t"{}"')), ROWS),
        ("".join(table("{:5}{:10}{}")), ROWS),
        (RULE + RULE.join([(rows := table("| {:3} | {:7} | {:5} |"))[0], "".join(rows[1:])]) + RULE, ROWS),
        (f"Here is the result:\n```json\n{json.dumps(ROWS, indent=2)}\n```\n", [ROWS]),
        (f"HTTP/1.1 200 OK\n\n{json.dumps({'rows': ROWS})}\n", [{"rows": ROWS}]),
        (f"{json.dumps(ROWS, indent=2)}\nDone in 0.2 s\n", [ROWS]),
        (repr({"ok": True, "next": None, "rows": ROWS}), [{"ok": True, "next": None, "rows": ROWS}]),
    ],
    ids=["CSV", "spreadsheet", "TSV", "aligned", "boxed", "fenced", "headers", "trailer", "repr"],
)
async def test_what_a_preview_calls_a_table_or_json_is_read_and_named(text, values, read):
    found, note = await read(text)
    assert found == values
    assert note.startswith(f"[Read as {read_records(text).reading}")


@pytest.mark.parametrize(
    ("last_row", "warning"),
    [
        ("031,spare,n/a", "Column 'price' is text, not numbers: it has 'n/a'."),
        ('031,spare,"1,200.50"', "Column 'price' is text, not numbers: it has '1,200.50'."),
        ("Total,,480", "The last record looks like a total."),
    ],
)
async def test_a_table_that_would_give_a_wrong_sum_gets_a_warning(last_row, warning, shelf):
    locator = shelf.put("".join(table("{},{},{}")) + last_row)
    assert (await SpillTools(shelf).query(locator, "map(.price) | add", slurp=True)).endswith(f"{warning}]")


async def test_a_table_is_like_json_lines(shelf):
    tools, locator = SpillTools(shelf), shelf.put("".join(table("{},{},{}")))
    answer = await tools.query(locator, 'select(.name == "part 7").price')
    assert answer == "7.5\n[Read as CSV, one record at a time.]"
    assert (await tools.query(locator, "map(.price) | add", slurp=True)).startswith("480")
    with pytest.raises(SpillError, match=r"Read as CSV.*slurp gives one array"):
        await tools.query(locator, "map(.price) | add")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (
            "# pods\nitems:\n- name: a\n  port: 80\n- name: b\n",
            [{"items": [{"name": "a", "port": 80}, {"name": "b"}]}],
        ),
        ("---\na: 1\n---\na: 2.5\n---\n", [{"a": 1}, {"a": 2.5}]),
        ("```yaml\na:\n  b: 1\n```\n", [{"a": {"b": 1}}]),
        (
            "\ufeffon: no\r\nid: 007\r\nat: 12:30\r\nday: 2026-01-02\r\nok: true\r\nnone:\r\n",
            [{"on": "no", "id": "007", "at": "12:30", "day": "2026-01-02", "ok": True, "none": None}],
        ),
        ("a: &a {x: 1}\nb:\n  <<: *a\n  y: !Ref z\n", [{"a": {"x": 1}, "b": {"x": 1, "y": "z"}}]),
        ("a: !!python/object/apply:builtins.len [[1]]\n", [{"a": [[1]]}]),
    ],
    ids=["nested", "documents", "fenced", "plain values", "merge and tag", "python tag"],
)
async def test_yaml_is_read_as_data(text, values, read):
    found, note = await read(text)
    assert found == values
    assert "Read as YAML" in note


@pytest.mark.parametrize(
    "text",
    [
        "a: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1}\n- *a{n}\n- *a{n}\n" for n in range(60)),
        "a: &a\n  b: *a\n",
        "---\na: " + "[" * 500 + "]" * 500,
    ],
    ids=["aliases", "cycle", "depth"],
)
async def test_yaml_that_would_explode_is_refused(text, read):
    with pytest.raises(SpillError, match="aliases expand too far"):
        await read(text)


@pytest.mark.parametrize(
    "text",
    [
        "INFO: started\nERROR: failed\nINFO: stopped",
        "src/a.py:3: import os\nsrc/b.py:9: import re",
        "[INFO] started\n\n[2/9] linking",
        "[2026-01-02 10:00:00] started\n[2026-01-02 10:00:01] stopped",
        "[1] first\n[2] second",
        "404 not found\n500 failed",
        'a\fb\u2028c "quoted" \\\nd',
    ],
    ids=range(7),
)
async def test_any_other_text_is_its_lines(text, read):
    assert await read(text.replace("\n", "\r\n") + "\r\n") == (
        text.split("\n"),
        "[Read as plain text, in one array of lines.]",
    )


async def test_a_log_with_some_json_in_it_is_read_as_the_filter_expects(shelf):
    tools, locator = (
        SpillTools(shelf),
        shelf.put('GET /a 500\n{"a": 1}\nGET /b 200\nok\n{"a": 2}\nGET /c 200\ndone\n'),
    )
    assert (await tools.query(locator, ".a")).startswith("1\n2\n[Skipped line 1 and 4 more: not JSON")
    assert (await tools.query(locator, 'select(test("500"))')).startswith('"GET /a 500"\n[Read as plain text')
