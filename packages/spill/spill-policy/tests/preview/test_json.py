import base64
import json
import random
import re
import uuid

import pytest

from dsh.spill_policy import SpillPolicy
from dsh.spill_policy.preview import preview_text


def users(count):
    return [
        {"id": n, "name": f"Zoë 山田 {n}", "role": ["admin", "guest"][n % 2], "plan": "free", "fax": None}
        for n in range(count)
    ]


def issues(count):
    def person(n):
        links = {
            f"{part}_url": f"https://api.test/users/u{n}/{part}" for part in ("repos", "events", "gists")
        }
        return {"login": f"u{n}", "id": 500 + n, **links}

    return [
        {f"{part}_url": f"https://api.test/issues/{n}/{part}" for part in ("labels", "comments", "events")}
        | {
            "html_url": f"https://code.test/shop/issues/{n}",
            "id": 90_000 + n,
            "title": f"Cart loses item {n}",
        }
        | {"user": person(n), "watchers": [person(n + k) for k in range(20)], "body": f"Step {n}. " * 400}
        for n in range(count)
    ]


def notes(shown):
    return re.search(r"(?ms)^\[Parts of.*?\]$(?!\n(?:\.|\d+: |All |Counts |index|and ))", shown)[0][
        1:-1
    ].split("\n")


SPELLINGS = {
    "compact": lambda value: json.dumps(value, separators=(",", ":")),
    "indented": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "from Windows": lambda value: "\ufeff" + json.dumps(value, indent="\t").replace("\n", "\r\n") + "\r\n",
    "among lines": lambda value: f"[WARN] use {{'v': 2}}\nBody: {json.dumps(value)}\nDone in 0.3s\n",
    "fenced": lambda value: f"```json\n{json.dumps(value, indent=1)}\n```",
    "repr": repr,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_keys_and_constants_come_once_and_then_the_records(spelling, preview):
    lines = notes(preview(SPELLINGS[spelling]({"total": 4000, "users": users(4000), "next": "c4F0"})))
    assert lines[1:8] == [
        '.: {"total":4000,"next":"c4F0",…}',
        ".users: 4000 records",
        'All have {"plan":"free",…}',
        'Counts of .role: "admin" 2000, "guest" 2000',
        "index: .id, .name, .role",
        '0: 0,"Zoë 山田 0","admin"',
        '1: 1,"Zoë 山田 1","guest"',
    ]
    assert lines[-1] == f"and {4000 - len(lines[6:-1])} more records"


async def test_the_preview_cannot_pass_for_the_whole_value(store, call, parse):
    text = json.dumps(users(2500))
    spilled = parse(await SpillPolicy(store).bound_text(call, text))
    head, _, *_, tail = spilled.preview.split("\n")
    assert text.startswith(head)
    assert text.endswith(tail)
    assert spilled.omitted == len(text) - len(head) - len(tail)
    with pytest.raises(json.JSONDecodeError):
        json.loads(spilled.preview)


def test_large_records_give_what_identifies_them_and_the_first_is_fuller(preview):
    shown = preview(json.dumps(issues(30)), 4000)
    for n in range(15):
        assert f'"https://code.test/shop/issues/{n}",{90_000 + n},"Cart loses item {n}"' in shown
    assert '"Step 0. Step 0.' in shown
    assert "Step 14." not in shown


def test_a_long_token_stays_whole_and_encoded_data_is_only_named(preview):
    token, image = (base64.b64encode(random.Random(1).randbytes(size)).decode() for size in (450, 9000))
    shown = preview(json.dumps({"pages": [{"n": n, "image": image} for n in range(9)], "next_token": token}))
    assert f'"{token}"' in shown
    assert "<12000 bytes of encoded data>" in shown
    assert image[-200:] not in shown


def test_one_large_object_gives_its_ids_from_any_depth(preview):
    filler = {f"note_{a}{b}": f"Some words on {a} and {b}. " * 9 for a in "pqrst" for b in "uvwxyz"}
    shown = preview(
        json.dumps({"a": filler, "shop": {"owner": {"id": "O-77"}, "slug": "north"}, "z": filler})
    )
    assert '"O-77"' in shown
    assert '"slug":"north"' in shown


def test_numbers_stay_as_they_were_spelled(preview):
    record = '{"big":12345678901234567890123,"price":1.10,"tiny":1E-400,"zero":-0}'
    assert f"All have {record}" in preview(f"[{','.join([record] * 500)}]")


@pytest.mark.parametrize(
    ("key", "count"),
    [(lambda n: str(uuid.UUID(int=n * 7919**9)), 8), (lambda n: f"{n}@example.com", 20_000)],
)
def test_a_map_of_records_is_a_table_by_key(key, count, preview):
    shown = preview(
        json.dumps({"by": {key(n): {"n": n, "pad": "x " * (4000 // count)} for n in range(count)}})
    )
    assert f"\n.by: {count} keys\n" in shown
    assert f'\nkey: .n\n"{key(0)}": 0\n"{key(1)}": 1\n' in shown


def test_a_list_of_plain_values_is_shown_in_slices(preview):
    shown = preview(json.dumps({"files": [f"src/part_{n}.py" for n in range(900)]}))
    assert '\n.files: 900 items\n.files[0:9]: ["src/part_0.py",' in shown


@pytest.mark.parametrize("count", [300, 4000])
def test_json_inside_a_string_is_opened(count, preview):
    text = json.dumps({"content": [{"type": "text", "text": json.dumps({"users": users(count)}, indent=1)}]})
    assert f"\n.content[0].text | fromjson | .users: {count} records\n" in preview(text)
    found = preview_text(text, intent="Who is number 217?")
    assert '.content[0].text | fromjson | .users[217]: {"id":217,"name":"Zoë 山田 217"' in found


@pytest.mark.parametrize("odd", [{"coupon": "X1"}, {"role": "owner"}])
def test_a_record_with_a_rare_key_or_value_is_shown(odd, preview):
    records = users(900)
    records[450] |= odd
    line = next(line for line in notes(preview(json.dumps(records))) if line.startswith(".[450]: "))
    assert json.dumps(odd, separators=(",", ":"))[1:-1] in line


def test_what_is_known_of_the_first_records_only_says_so(preview):
    shown = preview(json.dumps({"users": [*users(30_000), {"plan": "paid"}], "next": "c4F0"}))
    assert "\n.users: 30001 records\n" in shown
    assert re.search(r'\nThe first \d+ all have {"plan":"free",…}\nCounts of .role in the first \d+: ', shown)
    assert '"next":"c4F0"' in shown


def test_past_the_limit_on_work_a_count_is_a_lower_bound(preview):
    shown = preview(repr([{"n": ((n,),), "state": "failed" if n == 89_000 else "ok"} for n in range(90_000)]))
    assert "((89000,),), 'state': 'failed'" in shown
    assert 1000 < int(re.search(r"\n\.: at least (\d+) records\n", shown)[1]) < 90_000
    assert "more records" not in shown


WHOLE = json.dumps(users(3000))


@pytest.mark.parametrize(
    "text",
    [
        WHOLE.replace('"id": 20,', '"id": 20'),
        WHOLE[:9000] + "\n" + "".join(f"step {n} is done\n" for n in range(3000)),
        '{"a": "' + "x" * 200_000,
        "[" * 100_000,
        "".join(f'10:00:{n} INFO got {{"n": {n}}}\n' for n in range(999)),
    ],
    ids=range(5),
)
def test_json_that_breaks_early_and_a_log_that_quotes_some_are_not_json(text, draw):
    assert draw(text).kind != "json"


@pytest.mark.parametrize("indent", [None, 2])
def test_a_sequence_of_values_is_counted(indent, preview):
    lines = notes(preview("".join(json.dumps(user, indent=indent) + "\n" for user in users(4000)) + "\n"))
    assert lines[:2] == ["Parts of a sequence of JSON values, by jq path with slurp:", ".: 4000 records"]


@pytest.mark.parametrize("count", [1000, 20_000])
def test_a_crash_among_json_lines_is_quoted(count, preview):
    half = '{"level":"info","msg":"served"}\n' * count
    shown = preview(f'{half}panic: nil map\n\tcart.go:12\n{half}{{"level":"in')
    assert "\npanic: nil map\n\tcart.go:12\n" in shown
    assert f"{2 * count} records" in shown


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
        ({"status": "failover", "mode": "error"}, {"status": "failed"}),
        ({"Status": "ok"}, {"Status": "Errored"}),
        ({"level": 30, "status": 50}, {"level": 50}),
        ({"ok": True}, {"ok": False}),
        ({"log": "served\n"}, {"log": "panic: nil map\n"}),
    ],
)
def test_the_one_failed_record_is_shown(usual, failure, preview):
    half = (json.dumps(usual) + "\n") * 3000
    shown = preview(f"{half}{json.dumps(failure)}\n{half}")
    assert f"\n.[3000] (line 3001): {json.dumps(failure, separators=(',', ':'))}\n" in shown
    assert shown.count(" (line ") == 1


@pytest.mark.parametrize("spell", [json.dumps, repr, lambda value: json.dumps(json.dumps(value))])
def test_a_failed_record_is_found_past_those_that_are_kept(spell, preview):
    jobs = [{"job": f"sync-{n}", "status": "error" if n == 39_000 else "ok"} for n in range(40_000)]
    assert '.[39000]: {"job":"sync-39000","status":"error"}' in preview(spell(jobs))


def test_failed_records_are_counted_and_the_odd_one_comes_first(preview):
    records = [{"n": n, "level": "info" if n % 40 else "error"} for n in range(2000)]
    records[1000]["msg"] = "disk full"
    shown = preview("".join(json.dumps(record) + "\n" for record in records), 600)
    assert "At least 50 records with a failure:" in shown
    assert "disk full" in shown


def test_an_unusual_event_before_a_failure_is_shown(preview):
    usual = [{"level": "info", "msg": f"served {n}"} for n in range(900)]
    events = [*usual, {"level": "info", "msg": "Zertifikat abgelaufen"}, usual[0], {"level": "fatal"}, *usual]
    shown = preview("".join(json.dumps(event) + "\n" for event in events))
    assert re.findall(r"\(line (\d+)\)", shown) == ["901", "903"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_intent_finds_a_nested_record_and_names_its_owner(spelling):
    teams = [{"name": f"team {n}", "members": users(400)} for n in range(9)]
    teams[6]["members"][250]["name"] = "Quillon"
    shown = preview_text(SPELLINGS[spelling]({"teams": teams}), intent="What is Quillon's role?")
    assert '.teams[6]: {"name":"team 6",…}\n.teams[6].members[250]: {"id":250,"name":"Quillon"' in shown


def test_a_large_record_shows_the_match_and_what_identifies_it():
    records = issues(60)
    records[41]["body"] += "Only the Zanzibar depot is affected. " + "More. " * 200
    line = re.search(r"\[\.\[41\]: .*", preview_text(json.dumps(records), intent="the Zanzibar issue"))[0]
    assert "Only the Zanzibar depot is affected." in line
    assert '"html_url":"https://code.test/shop/issues/41","id":90041,"title":"Cart loses item 41"' in line


def test_a_match_in_a_long_string_is_quoted():
    text = json.dumps(
        {"url": "u", "page": "Filler goes on. " * 9000 + "Customs take 3 days. " + "More. " * 9000}
    )
    assert "Customs take 3 days." in preview_text(text, intent="How long do Customs take?")


def test_an_intent_that_names_only_common_keys_changes_nothing():
    text = json.dumps({"results": users(900)})
    assert preview_text(text, intent="List the results with name, role and plan") == preview_text(text)


def test_the_cursor_and_the_first_records_stay_whatever_matches():
    records = users(900)
    for record in records[400:600]:
        record["name"] = f"Quillon {record['id']}"
    shown = preview_text(json.dumps({"next": {"cursor": "c4F0"}, "users": records}), intent="Find Quillon")
    assert '.next: {"cursor":"c4F0"}' in shown
    assert '\n3: 3,"Zoë 山田 3"' in shown
    assert shown.count("Quillon") > 20


def test_json_that_is_nearly_all_base64_is_still_json(preview):
    data = base64.b64encode(random.Random(1).randbytes(90_000)).decode()
    assert '"data":<120000 bytes of encoded data>,"pages":3}' in preview(
        json.dumps({"data": data, "pages": 3})
    )
