import json
import random
import uuid

import pytest

from dsh.spill_policy import SpillPolicy
from dsh.spill_policy.preview._kinds.json import outline as json_outline
from dsh.spill_policy.preview._kinds.json import reader as json_reader


def users(count):
    return [
        {"id": n, "name": f"Zoë 山田 {n}", "role": ["admin", "guest"][n % 2], "tags": ["a"] * (n % 3)}
        | ({"e-mail": None} if n % 4 == 0 else {})
        for n in range(count)
    ]


def outline(shown):
    """The lines between the gap and the tail."""
    summary = shown.split(" ...]\n[", 1)[1]
    return summary[: summary.index("]\n", summary.rfind("\nSample") + 1)].split("\n")


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: json.dumps(value, separators=(",", ":")),
        lambda value: json.dumps(value, indent=2, ensure_ascii=False),
        lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n") + "\r\n",
    ],
)
def test_the_outline_gives_paths_types_lengths_and_a_sample(spell, preview):
    assert outline(preview(spell({"total": 4000, "users": users(4000)}))) == [
        "Outline of the JSON, by jq path:",
        ".: object",
        ".total: number = 4000",
        ".users: array[4000]",
        ".users[]: object",
        ".users[].id: number, e.g. 0",
        '.users[].name: string, e.g. "Zoë 山田 0"',
        '.users[].role: string = "admin", "guest"',
        ".users[].tags: array[0-2]",
        '.users[].tags[]: string = "a"',
        '.users[]["e-mail"]: null (in 1000 of 4000)',
        'Sample of .users[]: {"id":0,"name":"Zoë 山田 0","role":"admin","tags":[],"e-mail":null}',
    ]


async def test_the_preview_cannot_pass_for_the_whole_value(store, call, parse):
    text = json.dumps(users(2500))
    spilled = parse(await SpillPolicy(store).bound_text(call, text))
    head, _, *_, tail = spilled.preview.split("\n")
    assert text.startswith(head)
    assert text.endswith(tail)
    assert spilled.omitted == len(text) - len(head) - len(tail)
    with pytest.raises(json.JSONDecodeError):
        json.loads(spilled.preview)


def test_numbers_stay_as_they_were_spelled(preview):
    record = '{"big":12345678901234567890123,"price":1.10,"tiny":1E-400,"zero":-0}'
    assert f"Sample of .[]: {record}" in preview(f"[{','.join([record] * 500)}]")


@pytest.mark.parametrize(
    ("key", "count"),
    [
        (str, 5),
        (lambda n: str(uuid.UUID(int=n * 7919**9)), 8),
        (lambda n: f"user_{n}", 30),
        (lambda n: "node_modules/" + "xyz"[n % 3] * (n + 1), 30),
        (lambda n: f"{n}@example.com", 20_000),
    ],
)
def test_a_map_keyed_by_id_folds_into_one_entry(key, count, preview):
    shown = preview(
        json.dumps({"by": {key(n): {"n": n, "pad": "x" * (9000 // count)} for n in range(count)}})
    )
    assert f'\n.by: object of {count} keys like "{key(0)}"\n.by[]: object\n.by[].n: number' in shown
    assert "Sample of .by[]: " in shown


def test_a_wide_record_is_not_taken_for_a_map(preview):
    record = {f"{a}{b}": 1 for a in "pqrs" for b in "stuvwxyz"}
    assert "\n.[].sz: number" in preview(json.dumps([record] * 99), 4000)


def test_a_tight_budget_keeps_the_outer_paths_and_counts_the_rest(preview):
    wide = {"rows": [{f"field_{a}{b}": 1 for a in "pqrstuvw" for b in "stuvwxyz"}] * 50, "next": "abc"}
    lines = outline(preview(json.dumps(wide), 800))
    assert ".next: string" in "\n".join(lines)
    assert f"and {68 - sum(line.startswith('.') for line in lines)} more paths" in lines


def random_value(rng, depth):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(12))]
    if kind == 5:
        return {key: random_value(rng, depth - 1) for key in "abcde" if rng.random() < 0.8}
    return [None, rng.randrange(10**6), rng.random() < 0.5, rng.choice(['"},{"', "],[", ', "', "\\é"]) * 99][
        kind
    ]


@pytest.mark.parametrize("seed", range(20))
def test_reading_through_a_window_agrees_with_reading_at_once(seed, preview, monkeypatch):
    rng = random.Random(seed)
    text = json.dumps([random_value(rng, 3) for _ in range(300)], indent=rng.choice([None, 1]))

    def facts():
        lines = preview(text, 20_000).split("\n")
        paths = [line.split(" = ")[0].split(", e.g.")[0].partition(": ") for line in lines if line[:1] == "."]
        return {path: sorted(told.replace("|", " ").split()) for path, _, told in paths}

    with monkeypatch.context() as patch:
        patch.setattr("dsh.spill_policy.preview._content._BLOCK", 500)
        patch.setattr(json_reader, "_WINDOW", 1500)
        windowed = facts()
    monkeypatch.setattr(json_reader, "_WINDOW", 10**8)
    assert windowed == facts() != {}


def test_a_string_longer_than_the_window_is_passed_over(preview):
    shown = preview(json.dumps({"body": 'a "line" é\n' * 50_000, "status": 200}))
    assert '.body: string = "a \\"line\\" é\\n' in shown
    assert ".status: number = 200" in shown


WHOLE = json.dumps(users(3000))


@pytest.mark.parametrize(
    "text",
    [
        WHOLE[:-1],
        WHOLE[:-1] + ",]",
        WHOLE + "x",
        WHOLE.replace('"id": 2000,', '"id": 2000'),
        '{"a": "' + "x" * 200_000,
        "[" * 65 + WHOLE + "]" * 65,
        "[" * 100_000,
        json.dumps(
            {f"k{a}x": {f"{a}k{b}x": 1 for b in range(150)} | {"z": [1]} for a in range(11)} | {"n": 1}
        )[:-2],
    ],
    ids=range(8),
)
def test_broken_or_too_deep_json_is_text(text, draw):
    assert draw(text) == draw(text, style="head-tail")


def test_json_over_the_size_limit_is_text(draw, monkeypatch):
    monkeypatch.setattr(json_outline, "MAX_DOCUMENT", len(WHOLE) - 1)
    assert draw(WHOLE) == draw(WHOLE, style="head-tail")


def test_json_lines_are_counted_and_outlined(preview):
    lines = outline(preview("".join(json.dumps(user) + "\n" for user in users(4000)) + "\n"))
    assert lines[0] == "JSON Lines, 4000 records. Outline of each, by jq path:"
    assert '.["e-mail"]: null (in 1000 of 4000)' in lines


def test_a_long_structured_log_is_sampled_and_shows_its_failure(preview):
    half = '{"level":"info","msg":"no error here"}\n' * 40_000
    shown = preview(half + '{"level":"error","msg":"disk full"}\n' + half)
    assert "[JSON Lines, 80001 lines. Outline of a sample of " in shown
    assert '\nLine 40001: {"level":"error","msg":"disk full"}]\n' in shown


def test_a_structured_log_that_crashes_in_plain_text_is_a_log(preview):
    half = '{"level":"info","msg":"served"}\n' * 40_001
    assert "\npanic: nil map\n" in preview(half + "panic: nil map\n" + half)


def test_a_failure_in_a_log_that_a_string_holds_is_shown_with_its_offset(preview):
    half = "".join(f"test_{n} ... ok\n" for n in range(5000))
    text = json.dumps({"code": 1, "stdout": f"{half}error: lost\n  at cart.js:4\n{half}"})
    assert f"\nFrom byte {text.index('error')}: error: lost\\n  at cart.js:4\\n" in preview(text)


@pytest.mark.parametrize(
    ("usual", "failure"),
    [
        ({"level": "info", "error": None}, {"level": "error", "error": "x"}),
        ({"level": "info", "error": None}, {"level": "info", "error": "no route"}),
        ({"level": "info", "msg": "failed once, and went on"}, {"level": "crit", "msg": "x"}),
        ({"level": "info", "msg": "failed once, and went on"}, {"status": "failed"}),
        ({"Status": "ok"}, {"Status": "Errored"}),
        ({"level": 30, "status": 50}, {"level": 50}),
        ({"log": "served\n"}, {"log": "panic: nil map\n"}),
    ],
)
@pytest.mark.parametrize("count", [1000, 60_000])
def test_the_one_failed_record_is_shown(usual, failure, count, preview):
    half = (json.dumps(usual) + "\n") * count
    shown = preview(f"{half}{json.dumps(failure)}\n{half}")
    assert f"\nLine {count + 1}: {json.dumps(failure)}]\n" in shown
    assert shown.count("\nLine ") == 1


def test_failed_records_that_do_not_fit_are_counted_and_the_odd_one_comes_first(preview):
    records = [{"n": n, "level": "info" if n % 40 else "error"} for n in range(2000)]
    records[1000]["msg"] = "disk full"
    shown = preview("".join(json.dumps(record) + "\n" for record in records))
    listed = shown.split("\nLine ")[1:]
    assert listed[0].startswith("1001: ")
    assert f"\nand at least {50 - len(listed)} more that failed]" in shown


def test_values_that_were_cut_or_sampled_are_only_examples(preview):
    assert '.[].url: string, e.g. "x' in preview(json.dumps([{"url": f"{'x' * 200}{n}"} for n in range(99)]))
    assert '.state: string, e.g. "paid", "open"' in preview('{"state":"paid"}\n{"state":"open"}\n' * 99_999)


def test_a_step_that_some_values_would_refuse_is_marked_optional(preview):
    records = [{"a": {"b": [1]}, "c": [2], "d": {"e": 3}}, {"c": 2, "d": "none"}] * 200
    paths = {line.partition(":")[0] for line in outline(preview(json.dumps(records)))}
    assert {".[].a.b", ".[].a.b[]?", ".[].c[]?", ".[].d.e?"} <= paths
