"""What holds for any content and any budget."""

import io
import json
import random
import re
import tracemalloc

import pytest

from dsh.spill_policy.preview._content import FileContent, TextContent
from dsh.spill_policy.preview._engine import prepare

SCRAPS = [
    *("ok", "error: no", "FAILED", "  at f (a.js:1)", "x" * 700, "é漢😀" * 60, "\udce9", " ", ",", '"', "\t"),
    *("\r", "\x1b[31m", "\x1b[2K", "\x1b[3A", "\x1b", "\b", "\ufeff", "\0", "2026-01-02T03:04:05Z ", "\n"),
    *("##[group]Run x", 'The command "x" exited with 1.'),
]


def scrap(rng):
    return "".join(rng.choices(SCRAPS, k=rng.randrange(5)))


def cell(rng):
    return '"' + scrap(rng).replace('"', '""').replace("\0", "") + '"'


def record(rng):
    return json.dumps({"level": rng.choice(["error", "info"]), scrap(rng): [scrap(rng)]}, ensure_ascii=False)


def hunk(rng):
    name, added = scrap(rng).replace("\n", ""), scrap(rng).replace("\n", "")
    return f"--- a/{name}\n+++ b/{name}\n@@ -0,0 +1 @@\n+{added}\n"


FORMS = {
    "log": (lambda rng, n: "\x1b[0m" + "\n".join(scrap(rng) for _ in range(n)), "[... "),
    "JSON": (lambda rng, n: "[" + ",".join(record(rng) for _ in range(n)) + "]", "[Parts of the JSON"),
    "JSON Lines": (lambda rng, n: "\n".join(record(rng) for _ in range(n)), "[Parts of a sequence"),
    "table": (lambda rng, n: "a,b\n" + "".join(f"{at},{cell(rng)}\n" for at in range(n)), "[CSV"),
    "diff": (lambda rng, n: "".join(hunk(rng) for _ in range(n)), "[Diff"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_budget_is_kept_whatever_the_bytes(form):
    make, sign = FORMS[form]
    recognised = 0
    for seed in range(40):
        rng = random.Random(seed)
        data = make(rng, rng.choice([3, 40, 300, 2000])).encode(errors="backslashreplace")
        if seed % 4 == 0:
            data = data.replace("漢".encode(), b"\xff\xfe")
        draft = prepare(FileContent(io.BytesIO(data)), "auto", 9000)
        for budget in (9000, *rng.sample(range(1, 400), 4), *rng.sample(range(400, 4000), 4)):
            shown = draft(budget)
            assert len(shown.text.encode()) <= budget
            assert 0 <= shown.shown_bytes <= len(data)
        recognised += sign in draft(2000).text
    assert recognised >= 15


@pytest.mark.parametrize("seed", range(40))
def test_a_logs_lines_keep_their_numbers_and_are_counted_exactly(seed, draw, numbered):
    rng = random.Random(seed)
    kinds = [
        "INFO step {}",
        "INFO é漢 {}",
        "",
        "same",
        "  detail {}",
        "error: no {}",
        "WARN {}",
        "✓ " + "y" * 300,
    ]
    weights = [rng.random() ** 4 for _ in kinds]
    lines = [
        "$ run",
        *(kind.format(rng.randrange(99)) for kind in rng.choices(kinds, weights, k=20_000)),
        "end",
    ]
    shown = draw("\n".join(lines) + "\n", rng.randrange(1400, 9000))
    kept = numbered(shown.text)
    assert {1, len(lines)} <= set(kept)
    assert kept == {number: lines[number - 1] for number in kept}
    assert shown.shown_bytes == sum(len(line.encode()) + 1 for line in kept.values())
    for first, last in re.findall(r"lines (\d+)-(\d+) \.\.\.\] \(", shown.text):
        assert len({re.sub(r"\d", "", line) for line in lines[int(first) - 2 : int(last)]}) == 1


@pytest.mark.parametrize("form", FORMS)
def test_a_draft_reads_little_once_it_is_made(form):
    class Counted(TextContent):
        reads = 0

        def _load(self, number):
            self.reads += 1
            return super()._load(number)

    content = Counted(FORMS[form][0](random.Random(1), 12_000))
    draft = prepare(content, "auto", 4000)
    draft(4000)
    content.reads = 0
    draft(3000)
    assert content.reads <= 8 < content.size // (128 * 1024)


@pytest.mark.parametrize("opening", [b"$ make\n", b'{"a": "', b"a,b\n1,2\n3,4\n", b"diff --git a b\n"])
def test_one_giant_line_is_never_held_whole(opening):
    content = FileContent(io.BytesIO(opening + b"error: x " * 2_000_000))
    tracemalloc.start()
    try:
        assert prepare(content, "auto", 4000)(4000).text
        assert tracemalloc.get_traced_memory()[1] < content.size / 4
    finally:
        tracemalloc.stop()
