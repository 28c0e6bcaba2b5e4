import json
import random
import re

import pytest

from dsh.spill_agents import SpillTools

STORED = json.dumps({"t": 'Köln\nsaid "no"\tat C:\\new 😀'})[:-1] + r', "go": "a \u003cb\u003E \/c"}'


@pytest.mark.parametrize(
    "arguments",
    [
        {"pattern": "Köln"},
        {"pattern": "KÖLN", "ignore_case": True},
        {"pattern": 'said "no"'},
        {"pattern": 'said "no"', "literal": True},
        {"pattern": "Köln\nsaid"},
        {"pattern": "Köln\nsaid", "literal": True},
        {"pattern": r"Köln\nsaid \"no\"", "literal": True},
        {"pattern": r"K.ln\s+said"},
        {"pattern": r"ln[\r\n]+said"},
        {"pattern": r"\bsaid\b"},
        {"pattern": r"C:\new", "literal": True},
        {"pattern": "😀"},
        {"pattern": "a <b> /c"},
        {"pattern": r"K\u00f6ln\nsaid", "literal": True},
    ],
    ids=ascii,
)
async def test_escaped_text_is_found_and_shown_as_stored(arguments, shelf):
    tools, locator = SpillTools(shelf), shelf.put(f"first\n{STORED}\nlast\n")
    arguments = {"locator": locator, "context": 0, **arguments}
    assert await tools.call("spill_grep", arguments) == f"2:{STORED}\n[No more matches.]"
    assert await tools.call("spill_grep", {**arguments, "output": "count"}) == "1"
    assert (
        await tools.call("spill_grep", {**arguments, "invert": True}) == "1:first\n3:last\n[No more matches.]"
    )


@pytest.mark.parametrize(
    ("text", "pattern"),
    [(r'"K\\u00f6ln"', "Köln"), (r"C:\table", r"\table"), (r'"a\n\nb"', "^$"), (r'"cut \ud83d"', "😀")],
)
async def test_what_only_looks_escaped_is_left_alone(text, pattern, shelf):
    assert (await SpillTools(shelf).grep(shelf.put(text), pattern)).startswith("[No match.")


@pytest.mark.parametrize("seed", range(24))
async def test_each_escaped_match_in_a_long_line_is_shown_once_at_its_offset(
    seed, shelf, follow, small_blocks
):
    rng = random.Random(seed)
    small_blocks(rng, [211, 1000, 10**6])
    words = [rng.choices(["ö😀", "語", "\\", '"', "\n", "u00f6", "abc "], k=9) for _ in range(150)]
    stored = json.dumps(["".join(word) for word in words])
    arguments = {"locator": shelf.put(stored), "pattern": "ö😀", "context": 0}
    pages = await follow(SpillTools(shelf), "spill_grep", arguments)
    offsets = [match.start() for match in re.finditer(re.escape(r"\u00f6\ud83d\ude00"), stored)]
    assert [row.match for page in pages for row in page.rows] == offsets
