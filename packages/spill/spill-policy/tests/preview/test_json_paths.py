"""Whatever the document and however it is written, each offset leads to the value that is there."""

import json
import random

import pytest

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
