"""Whatever the document and however it is written, each path, value and count is true."""

import json
import random
import re

import pytest

from dsh.spill_policy.preview import Note
from dsh.spill_policy.preview._content import TextContent
from dsh.spill_policy.preview._kinds.json import JsonKind
from dsh.spill_policy.preview._kinds.json.document import find_document

SCRAPS = ['"},{"', "],[", ', "', "\\é", "it's", "\n{", "漢😀", "None", " "]
SPELLINGS = [
    lambda value: json.dumps(value, separators=(",", ":")),
    lambda value: json.dumps(value, indent=1, ensure_ascii=False),
    lambda value: f"Result: {value!r}\n",
    lambda value: "\n".join(map(json.dumps, value)),
    lambda value: "\r\n".join(json.dumps(item, indent=2) for item in value),
]


def random_value(rng, depth, marks):
    kind = rng.randrange(7) if depth else rng.randrange(4)
    if kind == 4:
        return [random_value(rng, depth - 1, marks) for _ in range(rng.randrange(9))]
    if kind == 5:
        return {key + rng.choice(SCRAPS): random_value(rng, depth - 1, marks) for key in "abcd"}
    if kind == 6:
        return json.dumps({"pad": "x" * 60, "in": random_value(rng, depth - 1, marks)})
    if kind == 3:
        marks.append(f"mark{len(marks)}z")
        return marks[-1]
    return [None, rng.randrange(10**6), rng.choice(SCRAPS) * rng.choice([1, 9, 90])][kind]


@pytest.mark.parametrize("seed", range(20))
def test_the_trail_to_an_offset_is_its_true_path(seed):
    rng, marks = random.Random(seed), []
    groups = [[random_value(rng, 3, marks) for _ in range(size)] for size in (3, 150, 0, 20)]
    value = [{"items": group, "text": json.dumps(group)} for group in groups] + [{"n": n} for n in range(999)]
    text = SPELLINGS[seed % len(SPELLINGS)](value)
    data, content = text.encode(), TextContent(text)
    document, reading = find_document(content), JsonKind().read(content, 4000)
    assert document.root.value.total == len(value)
    for mark in rng.sample(marks, 20):
        for offset in (data.index(mark.encode()), data.rindex(mark.encode())):
            found = value
            for member in document.trail(offset)[1:]:
                found = json.loads(found) if member.step is None else found[member.step]
            # Only one level of JSON in a string is followed.
            assert found == mark or (isinstance(found, str) and f'"{mark}' in found)
            assert any(piece.start <= offset < piece.end for piece in reading.around(offset))
    for offset in rng.sample(range(len(data)), 50):
        assert all(0 <= piece.start <= piece.end <= len(data) for piece in reading.around(offset))


STRING = r'"(?:[^"\\]|\\.)*"'
STEP = rf"fromjson|\.\w+|\[(?:\d+(?::\d+)?|{STRING})\]"
PATH = rf"(?:{STEP}|\.| \| )+"


def follow(value, path):
    for step in re.findall(STEP, path):
        if step == "fromjson":
            value = json.loads(value) if isinstance(value, str) and value[:1] == "{" else None
        elif re.fullmatch(r"\[\d+:\d+\]", step):
            value = value[slice(*map(int, step[1:-1].split(":")))]
        elif step[1].isdigit():
            value = value[int(step[1:-1])] if isinstance(value, list) and value else None
        else:
            value = (
                value.get(step[1:] if step[0] == "." else json.loads(step[1:-1]))
                if isinstance(value, dict)
                else None
            )
    return value


def parse(text):
    """Read a spelled value. A member that is left out becomes the string or the key "…"."""
    marks = {"…}": '"…":0}', "…": '"…"', "<JSON in a string: ": '{"<":', ">": "}"}
    mark = rf"{STRING}|<\d+ bytes[^>]*>|…\}}|…|<JSON in a string: |>"
    return json.loads(
        re.sub(mark, lambda found: marks.get(found[0], '"…"' if found[0][0] == "<" else found[0]), text)
    )


def is_part(shown, value):
    if isinstance(shown, dict) and "<" in shown:
        return isinstance(value, str) and value.startswith('{"') and is_part(shown["<"], json.loads(value))
    if type(shown) is not type(value):
        return False
    if isinstance(shown, dict):
        keys = shown.keys() - {"…"}
        has_keys = keys <= value.keys() if "…" in shown else keys == value.keys()
        return has_keys and all(is_part(shown[key], value[key]) for key in keys)
    if isinstance(shown, list) and "…" in shown:
        return all(item == "…" or any(is_part(item, each) for each in value) for item in shown)
    if isinstance(shown, list):
        return len(shown) == len(value) and all(map(is_part, shown, value))
    is_cut = isinstance(shown, str) and "…" in shown
    return value.startswith(shown.partition("…")[0]) if is_cut else shown == value


def check(note, document):
    """Assert what a note says, and return which sort of note it is."""
    above = note.under
    while above and not re.fullmatch(rf"{PATH}: \d+ (?:record|item|key)s?", above.text):
        above = above.under
    items = above and follow(document, above.text.rpartition(": ")[0])
    records = list(items.values()) if isinstance(items, dict) else items
    if found := re.fullmatch(rf"({PATH}): (\d+) (?:record|item|key)s?", note.text):
        assert len(follow(document, found[1])) == int(found[2])
        return "heading"
    if note.under and (names := re.fullmatch("(?:index|key): (.*)", note.under.text)):
        step, cells = re.fullmatch(rf"(\d+|{STRING}): (.*)", note.text).groups()
        for path, cell in zip(re.findall(PATH, names[1]), parse(f"[{cells}]"), strict=True):
            assert is_part(cell, follow(items[json.loads(step)], path))
        return "row"
    if note.text.startswith("All have "):
        assert all(is_part(parse(note.text[9:]), record) for record in records)
        return "constants"
    if found := re.fullmatch(rf"Counts of ({PATH}): (.*)", note.text):
        values = [follow(record, found[1]) for record in records]
        for value, count in re.findall(rf"({STRING}|\w+) (\d+)(?:, |$)", found[2]):
            assert sum(each == json.loads(value) for each in values) == int(count)
        return "counts"
    if found := re.fullmatch(rf"({PATH})(?: \(line \d+\))?: (.*)", note.text):
        assert is_part(parse(found[2]), follow(document, found[1]))
        return "fields"
    return None


@pytest.mark.parametrize("seed", range(20))
def test_every_note_is_true(seed):
    rng = random.Random(seed)

    def record(n):
        usual = {
            "id": n,
            "shop": {"town": "Lyon"},
            "state": rng.choice(["open", "shut"]),
            "text": "x " * 90 + str(n % 3),
        }
        return usual | {
            key: random_value(rng, 2, []) for key in ("name", "a b", "data") if rng.random() < 0.8
        }

    document = [
        {"list": [record(n) for n in range(40)], "map": {f"k{n}": record(n) for n in range(9)}},
        {"other": random_value(rng, 4, []), "text": json.dumps({"list": [record(n) for n in range(9)]})},
    ]
    content = TextContent(SPELLINGS[seed % len(SPELLINGS)](document))
    reading = JsonKind().read(content, 30_000)
    pieces = list(reading.pieces())
    sorts = {check(note, document) for note in pieces if isinstance(note, Note)}
    sorts |= {check(note.under, document) for note in pieces if isinstance(note.under, Note)}
    assert sorts >= {"heading", "row", "constants", "counts", "fields"}
    for offset in rng.sample(range(content.size), 50):
        for note in reading.around(offset):
            # A part of a long string is shown as it is stored.
            if isinstance(note, Note) and '"…' not in note.text:
                assert check(note, document) == "fields"
