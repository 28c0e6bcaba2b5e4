"""JSON that a tool has cut, numbered, or wrapped around a text."""

import json
import re

import pytest

from dsh.spill_policy.preview import preview_text, read_records

PARTS = [{"id": n, "name": "gasket" if n == 300 else f"part {n}", "bin": n * 7} for n in range(4000)]
FLAT, INDENTED = json.dumps({"parts": PARTS}), json.dumps({"parts": PARTS}, indent=2)
LINES = "".join(json.dumps(part) + "\n" for part in PARTS)
TOPICS = ["Rates", "Customs", "Claims", "Contact"]
PAGE = "".join(f"## {topic}\n\n" + "We carry parcels on all working days.\n\n" * 200 for topic in TOPICS)


def with_numbers(text, form="{:6}\t{}\n"):
    return "".join(form.format(*line) for line in enumerate(text.splitlines(), 1))


@pytest.mark.parametrize(
    "text",
    [
        FLAT[:-2],
        FLAT[:30_000] + "... [truncated]",
        INDENTED[:100_000] + "\n\n(output was cut)\n",
        INDENTED[:40_000] + "\n... 900 lines omitted ...\n" + INDENTED[-40_000:],
        FLAT[: FLAT.index('{"id": 500')] + "<snip>" + FLAT[FLAT.index('{"id": 3500') :],
        with_numbers(INDENTED[:60_000]),
    ],
    ids=["last brackets", "end", "indented end", "middle", "middle between records", "numbered"],
)
def test_json_that_is_cut_off_is_read_up_to_the_cut(text):
    shown = preview_text(text, intent="gasket")
    end = int(re.search(r"cut off or broken after byte (\d+)", shown)[1])
    assert int(re.search(r"\.parts: at least (\d+) records", shown)[1]) == text[: end + 1].count("}") > 400
    assert '.parts[300]: {"id":300,"name":"gasket","bin":2100}' in shown
    assert read_records(text) is None


def test_the_error_that_cut_the_json_off_is_shown():
    text = FLAT[:50_000] + "\nerror: connection reset by peer\n" + "closing the session\n" * 200
    assert "connection reset by peer" in preview_text(text)


@pytest.mark.parametrize("form", ["{:6}\t{}\n", "{:6}→{}\n", "{}: {}\r\n"])
@pytest.mark.parametrize(
    ("text", "heading", "values"),
    [(INDENTED, ".parts: 4000 records", [{"parts": PARTS}]), (LINES, ".: 4000 records", PARTS)],
    ids=["document", "lines"],
)
def test_line_numbers_do_not_hide_json(text, heading, values, form):
    text = with_numbers(text, form)
    assert heading in preview_text(text)
    assert list(map(json.loads, read_records(text).values)) == values


@pytest.mark.parametrize(
    "value", ["Welcome\n\n" + PAGE, {"text": "Welcome\n\n" + PAGE}], ids=["bare", "field"]
)
def test_markdown_in_a_string_has_its_headings_listed_by_offset(value):
    text = json.dumps(value)
    shown = preview_text(text)
    for topic in TOPICS:
        assert f"From byte {text.index('## ' + topic)}: ## {topic}" in shown


def test_a_log_that_is_one_json_string_shows_its_failure():
    steps = "".join(f"compiling unit {n}\n" for n in range(2000))
    assert "no such crate" in preview_text(json.dumps(f"{steps}error: no such crate\n{steps}"))


def test_a_row_that_says_failed_is_shown():
    rows = [(n, "FAILED: card declined" if n == 1500 else f"receipt {n}") for n in range(3000)]
    assert '.[1500]: [1500,"FAILED: card declined"]' in preview_text(repr(rows))


def test_a_failed_test_is_shown_with_its_title_and_message_under_its_suite():
    suites = [
        {"name": f"s{k}.js", "tests": [{"title": f"adds {n}", "status": "passed"} for n in range(20)]}
        for k in range(50)
    ]
    suites[30]["tests"][7] = {"title": "rounds", "status": "failed", "failureMessages": ["got 19, not 20"]}
    shown = preview_text(json.dumps(suites))
    assert '.[30]: {"name":"s30.js",…}\n.[30].tests[7]: {"title":"rounds","status":"failed",' in shown
    assert shown.count("got 19, not 20") == 1


def test_the_message_of_a_wide_failed_record_is_shown():
    jobs = [{f"{word}_id": f"{n:040}" for word in "abcdefgh"} | {"status": "ok"} for n in range(200)]
    jobs[90] |= {"status": "failed", "exception": "the disk is full"}
    for job in jobs[::2]:
        job.setdefault("exception", "")
    assert "the disk is full" in preview_text(json.dumps(jobs))


@pytest.mark.parametrize("sign", [{"Status": "CREATE_FAILED"}, {"errorMessage": "denied"}], ids=str)
def test_a_failure_past_the_records_that_are_compared_is_shown(sign):
    stacks = [{"name": f"s{n}", "log": "fine " * 120} | (sign if n == 1400 else {}) for n in range(1500)]
    assert '.[1400]: {"name":"s1400"' in preview_text(json.dumps(stacks))


def test_json_in_the_repr_of_a_text_block_is_read():
    text = f"[TextContent(type='text', text={json.dumps(PARTS[:900])!r})]"
    assert ".[0].text | fromjson: 900 records" in preview_text(text)


def test_json_after_many_warnings_is_read():
    warnings = "".join(f"npm warn deprecated lib{n}@1.0.0: it is no longer supported\n" for n in range(150))
    assert ".parts: 4000 records" in preview_text(warnings + FLAT)


def test_a_failed_row_of_a_table_in_a_string_is_shown():
    rows = "".join(f"{n},job {n},{'failed' if n == 1700 else 'done'}\n" for n in range(3000))
    assert "1700,job 1700,failed" in preview_text(json.dumps({"result": "id,name,state\n" + rows}))
