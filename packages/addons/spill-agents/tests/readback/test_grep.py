import random
import re
from collections import Counter

import pytest
import re2

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_policy.text import ESCAPE, decode, mask_hidden, split_lines, strip_hidden

HIDDEN = [b"\x1b[31m", b"\x1b[0m", b"\x1b]8;;ab\x1b\\", b"\x1b]0;b\x07"]
ATOMS = [b"a", b"b", b"ab", b"B", b" ", b"7", b"\r", b"\f", "é".encode(), "😀".encode(), *HIDDEN]
# Each means the same to `re`, on one line at a time.
PATTERNS = [
    "ab",
    "^a",
    "b$",
    "^$",
    "a.b",
    r"b\s7",
    "[^a]ab",
    "é😀|77",
    r"\bab\b",
    "ab+a",
    r"\Aab|7\Z",
    "abab|b 7",
    "(?i)bb",
    "a|7",
]


def random_text(rng, lengths):
    lines = [
        b"".join(rng.choices(ATOMS, k=length)) + b"-" * rng.choice([0, length]) + rng.choice([b"", b"\r"])
        for length in rng.choices(lengths, k=rng.randint(1, 60))
    ]
    return b"\n".join(lines) + rng.choice([b"\n", b"b"])


def visible_lines(data):
    """Yield each line's visible bytes, with the stored offset of each."""
    start = 0
    for line in split_lines(data):
        kept = [at for at, byte in enumerate(mask_hidden(line + b"\n")[:-1]) if byte]
        yield bytes(line[at] for at in kept), [start + at for at in kept]
        start += len(line) + 1


@pytest.mark.parametrize("seed", range(96))
async def test_short_lines_give_what_a_naive_grep_gives(seed, shelf, follow, small_blocks):
    rng = random.Random(seed)
    small_blocks(rng, [9, 50, 333, 10**6])
    data, pattern = random_text(rng, [0, 1, 2, 6, 20]), PATTERNS[seed % len(PATTERNS)]
    context = rng.randint(0, 3)
    lines = [decode(text) for text, _ in visible_lines(data)]
    matching = {number for number, text in enumerate(lines) if re.search(pattern, text, re.ASCII)}
    shown = [n for n in range(len(lines)) if any(abs(n - match) <= context for match in matching)]
    expected = []
    for number in shown:
        if context and expected and number - 1 not in shown:
            expected.append("--")
        expected.append(f"{number + 1}{':' if number in matching else '-'}{lines[number]}")

    arguments = {"locator": shelf.put(data), "pattern": pattern, "context": context}
    (page,) = await follow(SpillTools(shelf), "spill_grep", arguments)
    assert page.body == expected
    pages = await follow(SpillTools(shelf, max_bytes=1200), "spill_grep", arguments, 1200)
    assert [row for page in pages for row in page.body if row != "--"] == [r for r in expected if r != "--"]


@pytest.mark.parametrize("seed", range(84))
async def test_invert_count_and_tally_give_what_a_naive_grep_gives(seed, shelf, follow, small_blocks):
    rng = random.Random(seed)
    small_blocks(rng, [211, 1000, 10**6])
    data = random_text(rng, [0, 1, 2, 6, 20, 20, 1500])[:9000].decode(errors="ignore").encode()
    pattern = PATTERNS[seed % len(PATTERNS)]
    lines = [decode(text) for text, _ in visible_lines(data)]
    others = [number for number, text in enumerate(lines, 1) if not re.search(pattern, text, re.ASCII)]
    tools, arguments = SpillTools(shelf, max_bytes=1200), {"locator": shelf.put(data), "pattern": pattern}

    for invert, expected in ((True, len(others)), (False, len(lines) - len(others))):
        answer = await tools.call("spill_grep", {**arguments, "output": "count", "invert": invert})
        assert answer.split("\n")[0] == str(expected)
    pages = await follow(tools, "spill_grep", {**arguments, "invert": True}, 1200)
    rows = [row for page in pages for row in page.rows]
    assert [row.line for row in rows] == others
    for row in rows:
        assert row.text == lines[row.line - 1][: None if row.start is None else len(row.text)]
    pages = await follow(tools, "spill_grep", {**arguments, "output": "tally"}, 1200)
    matches = Counter(match for text in lines for match in re.findall(pattern, text, re.ASCII) if match)
    assert [row for page in pages for row in page.body] == [
        f"{n} {text}" for text, n in matches.most_common()
    ]


@pytest.mark.parametrize("seed", range(20))
async def test_a_word_is_found_however_hidden_bytes_split_it(seed, shelf):
    rng = random.Random(seed)
    hidden = rng.sample(["\x1b[1m", "\x1b[K", "\0", "x\b", "\ufeff", "\x9b"], rng.randint(1, 2))
    word = "".join(letter + rng.choice(["", "", *hidden]) for letter in "linker")
    noise = "".join(rng.choices(["link", "er", "in", "-\n", *hidden], k=200)).replace("link", "link ")
    locator = shelf.put(f"{noise}\n{word}\n")
    assert await SpillTools(shelf).grep(locator, "LINKER", ignore_case=True, output="count") == "1"


@pytest.mark.parametrize("seed", range(48))
async def test_long_lines_show_every_match_once_at_its_offset(seed, shelf, follow, small_blocks, monkeypatch):
    rng = random.Random(seed)
    small_blocks(rng, [211, 1000, 4096])
    data, pattern = random_text(rng, [0, 3, 3, 30, 200, 1500])[:8000], PATTERNS[seed % len(PATTERNS)]
    data = data.decode(errors="ignore").encode()
    cap = rng.choice([1024, 4096])
    arguments = {"locator": shelf.put(data), "pattern": pattern, "context": rng.randint(0, 2)}
    pages = await follow(SpillTools(shelf, max_bytes=cap), "spill_grep", arguments, cap)
    rows = [row for page in pages for row in page.rows]
    assert [row.line for row in rows] == sorted(row.line for row in rows)

    for number, (visible, offsets) in enumerate(visible_lines(data), 1):
        text = visible.decode()
        matches = list(re.finditer(pattern, text, re.ASCII))
        found = [row for row in rows if row.line == number and row.mark == ":"]
        assert bool(found) == bool(matches)
        if found and found[0].match is None:
            assert [row.text for row in found] == [text]
        elif found:
            assert [row.match for row in found] == [offsets[len(text[: m.start()].encode())] for m in matches]
            for row, match in zip(found, matches, strict=True):
                assert match[0] in row.text
                assert row.text == decode(strip_hidden(data[row.start : row.last + 1]))

    monkeypatch.setattr("dsh.spill_agents._readback.grep.steps._STEP", 10**6)
    in_one_block = await follow(SpillTools(shelf, max_bytes=cap), "spill_grep", arguments, cap)
    assert [page.body for page in pages] == [page.body for page in in_one_block]


@pytest.mark.parametrize("pattern", ["x*", r"\B", "$", ".", ".+", "a|$", r"\b", ".*"])
async def test_patterns_that_match_everywhere_or_nothing_still_advance(pattern, shelf, follow):
    data = b"\xff" * 700 + b"\n" + "語a".encode() * 400 + b"\n\n" + b"a " * 300
    arguments = {"locator": shelf.put(data), "pattern": pattern}
    pages = await follow(SpillTools(shelf, max_bytes=1024), "spill_grep", arguments, 1024)
    rows = [row for page in pages for row in page.rows if row.mark == ":"]
    assert {2, 4} <= {row.line for row in rows}
    assert not any("\\x" in row.text for row in rows if row.line == 2)


@pytest.mark.parametrize("pattern", ["NEEDLE", ".*NEEDLE.*", "(?i)^.*?needle.*$"])
@pytest.mark.parametrize("offset", [1_500_000, 2**20 - 3, 2**20])
async def test_a_match_in_a_huge_line_is_shown_with_its_surroundings(pattern, offset, shelf, follow):
    data = b"x" * (offset - 7) + b"before NEEDLE after" + b"y" * 1_500_000
    (page,) = await follow(SpillTools(shelf), "spill_grep", {"locator": shelf.put(data), "pattern": pattern})
    (row,) = page.rows
    assert (row.line, row.match) == (1, offset)
    assert "xbefore NEEDLE aftery" in row.text


async def test_a_long_match_across_blocks_is_found_or_the_limit_is_stated(shelf):
    tools = SpillTools(shelf)
    for gap, expected in ((200_000, "match at 1048000"), (900_000, "over 256 KiB can be missed")):
        locator = shelf.put(b"x" * 1_048_000 + b"START" + b"x" * gap + b"END" + b"x" * 500_000)
        assert expected in await tools.grep(locator, "START.*END")


@pytest.mark.parametrize(
    "pattern",
    ["START.*NEEDLE", ".+NEEDLE", "(.*NEEDLE.*)", r"\S*NEEDLE\S*", ".*OTHER.*|.*NEEDLE.*", ".{900}NEEDLE"],
)
@pytest.mark.parametrize("cap", [1024, 16_384])
async def test_a_match_too_long_to_show_keeps_its_ends_and_its_word(pattern, cap, shelf, follow):
    data = (
        "first\n" + "é" * 900 + "START" + "\x1b[1m語x" * 9000 + "NEEDLE" + "y" * 9000 + "\nlast\n"
    ).encode()
    arguments = {"locator": shelf.put(data), "pattern": pattern, "context": 0}
    (page,) = await follow(SpillTools(shelf, max_bytes=cap), "spill_grep", arguments, cap)
    (row,) = page.rows
    assert row.line == 2
    assert "xNEEDLEy" in row.text
    whole = re.sub(
        r"\[\.\.\. bytes (\d+)-(\d+) \.\.\.\]",
        lambda gap: data[int(gap[1]) : int(gap[2]) + 1].decode(),
        row.text,
    )
    assert ESCAPE.sub(b"", whole.encode()) == ESCAPE.sub(b"", data[row.start : row.last + 1])


async def test_the_edge_of_a_block_is_not_the_end_of_a_line(shelf):
    locator = shelf.put(b"START" + b"x" * 3_000_000 + b"y")
    assert (await SpillTools(shelf).grep(locator, "STARTx*$")).startswith("[No match.")


@pytest.mark.parametrize(
    ("text", "arguments", "row"),
    [
        ("\x1b[1;31merror\x1b[0m: linker failed\n", {"pattern": "error: linker"}, "1:error: linker failed"),
        ("a\r\ndone\x1b[0m\r\x1b[K\r\nb\r\n", {"pattern": "^done$"}, "2:done"),
        ("a\r\nb \r\n", {"pattern": r"\s$"}, "2:b "),
        ("N\bNA\bAM\bME\bE\n", {"pattern": "^NAME$"}, "1:NAME"),
        ("\0a\x07b\x9bc\n", {"pattern": "^abc"}, "1:abc"),
        ("\ufefffirst\n", {"pattern": "^first"}, "1:first"),
        ("ok\nОШИБКА Été\n", {"pattern": "ошибка éTÉ", "ignore_case": True}, "2:ОШИБКА Été"),
        ("a1\nÉ[1].*\n", {"pattern": "é[1].*", "literal": "true", "ignore_case": 1}, "2:É[1].*"),
        ("a\n^$\n", {"pattern": r"\Q^$\E"}, "2:^$"),
        ("a\n5$]\n", {"pattern": "[]$][]^]"}, "2:5$]"),
        ("a\nb\nc\n", {"pattern": "(?-m)^b$"}, "2:b"),
        ("a\nfailed\n", {"pattern": "fa{,2}iled"}, "2:failed"),
        ("a\n404\n", {"pattern": 404}, "2:404"),
        (b"caf\xe9 au lait\n", {"pattern": "lait"}, "1:caf\\xe9 au lait"),
    ],
)
async def test_the_pattern_meets_the_visible_text(text, arguments, row, shelf):
    answer = await SpillTools(shelf).call(
        "spill_grep", {"locator": shelf.put(text), "context": 0, **arguments}
    )
    assert answer == f"{row}\n[No more matches.]"


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("(?<=a)b", "Lookaround"),
        ("a(?!b)", "Lookaround"),
        (r"(a)\1", "Backreferences"),
        ("(?P<n>a)(?P=n)", "Backreferences"),
        ("a++", "possessive"),
        (r"\u00e9", r"\x{e9}"),
        (r"a\C", "any character"),
        ("a{2000}", "at most 1000"),
        ("^call(", "^call(). Send RE2 syntax, or set literal"),
        ("(" * 5000, "set literal"),
        (r"\pL{900}", "too large"),
        ("[:digit:]+", "[[:digit:]]"),
        ("<as before>", "the same pattern"),
        ("a" * 10**6, "too large"),
        ("", "empty"),
    ],
    ids=lambda value: value[:20],
)
async def test_unsupported_syntax_gets_the_alternative(pattern, advice, shelf):
    with pytest.raises(SpillError) as caught:
        await SpillTools(shelf).grep(shelf.put("ab\n"), pattern)
    assert advice in str(caught.value)
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(
    ("pattern", "tip"),
    [
        (r"a\nb", "span lines"),
        (r"a\|b", "write a|b"),
        (r"a\sb", ""),
        (r"\<a\>", "word's edge"),
        (r"a\{1\}", "backslash"),
        (r"\x1b\[31ma", "Colour codes"),
        (r"a\r$", "use $ alone"),
        ("\ba\b", "backspace"),
        (r"\b错\b", "only ASCII"),
        (r"caf\xe9", "beside it"),
    ],
)
async def test_no_match_comes_with_the_likely_reason(pattern, tip, shelf):
    answer = await SpillTools(shelf).answer(
        "spill_grep", {"locator": shelf.put("a\nb\n"), "pattern": pattern}
    )
    assert answer.status == 1
    assert answer.text.startswith("[No match.")
    assert tip in answer.text


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "(a*)*b", "(.*a){20}b"])
async def test_patterns_that_hang_a_backtracking_engine_finish(pattern, shelf):
    assert await SpillTools(shelf).grep(shelf.put("a" * 50_000 + "!"), pattern) == "[No match.]"


async def test_a_search_that_runs_out_of_time_can_be_continued(shelf, follow):
    tools = SpillTools(shelf, max_seconds=1e-9)
    arguments = {"locator": shelf.put("line\n" * 500_000 + "NEEDLE\n"), "pattern": "NEEDLE", "context": 0}
    assert (await tools.answer("spill_grep", arguments)).status == 2
    pages = await follow(tools, "spill_grep", arguments)
    assert "stopped after" in pages[0].footer
    assert [row for page in pages for row in page.body] == ["500001:NEEDLE"]


async def test_the_time_limit_is_checked_after_each_match_and_skips_none(shelf, follow):
    arguments = {"locator": shelf.put("hit\nmiss\n" * 9), "pattern": "hit", "context": 0}
    pages = await follow(SpillTools(shelf, max_seconds=1e-9), "spill_grep", arguments)
    assert [page.body for page in pages] == [[f"{line}:hit"] for line in range(1, 18, 2)]


async def test_an_absurd_context_is_cut_to_fit_around_the_match(shelf, follow):
    locator = shelf.put("line\n" * 9000 + "NEEDLE\n" + "line\n" * 9000)
    (page,) = await follow(
        SpillTools(shelf), "spill_grep", {"locator": locator, "pattern": "NEE", "context": 10**9}
    )
    assert page.body[len(page.body) // 2] == "9001:NEEDLE"
    assert len(page.body) > 1000


async def test_a_long_context_line_shows_its_start(shelf):
    answer = await SpillTools(shelf).grep(shelf.put("x" * 5000 + "\nNEEDLE\n"), "NEEDLE")
    assert answer.startswith(f"1 [bytes 0-332]-{'x' * 333}\n2:NEEDLE\n")


async def test_a_full_page_gives_the_total_which_is_counted_once(shelf):
    tools, locator = SpillTools(shelf), shelf.put("match\nother\n" * 1_000_000)
    assert "1000000 lines in all" in await tools.grep(locator, "match")
    shelf.requests.clear()
    assert "1000000 lines in all" in await tools.grep(locator, "match", byte=50_000)
    assert sum(shelf.requests) < 1_000_000


async def test_a_pattern_too_long_to_repeat_is_left_out_of_the_next_call(shelf):
    tools = SpillTools(shelf, max_bytes=1024)
    answer = await tools.grep(shelf.put("match\n" * 500), "match|" + "x" * 2000)
    assert len(answer.encode()) <= 1024
    assert '{"locator": "shelf:0", "pattern": "<as before>"' in answer


async def test_skipping_by_required_words_never_changes_what_matches(shelf):
    rng = random.Random(0)
    units = [
        "abk",
        "sab",
        "Kas",
        "a",
        "b",
        "é",
        "|",
        "|",
        "?",
        "*",
        "+",
        "{0}",
        "{0,2}",
        "{",
        "{a}",
        "{02}",
        ".",
    ]
    units += [
        "(",
        ")",
        "(?:",
        "(?P<name>",
        "(?i)",
        "(?i:",
        "(?-i)",
        "(?)",
        "[ab|]",
        "[)]",
        "^",
        "$",
        r"\|",
        r"\.",
    ]
    units += [r"\x61", r"\x{61}", r"\141", r"\pL", r"\p{Latin}", r"\b", r"\Qa|b\E", r"\Q\E", r"\("]
    letters = [
        "abk",
        "sab",
        "KAS",
        "a",
        "b",
        "é",
        "É",
        "|",
        ".",
        "{",
        "{a}",
        "{02}",
        "ab\u212a",
        "\u017fab",
        "ab",
    ]
    lines = ["".join(rng.choices(letters, k=rng.randint(0, 4))) for _ in range(150)]
    tools, checked = SpillTools(shelf), 0
    options = re2.Options()
    options.log_errors = False
    while checked < 1500:
        pattern = "".join(rng.choices(units, [8] * 3 + [1] * (len(units) - 3), k=rng.randint(1, 5)))
        options.case_sensitive = rng.random() < 0.5
        try:
            regex = re2.compile(pattern, options)
        except re2.error:
            continue
        chosen = rng.sample(lines, rng.choice([10, 150]))
        locator = shelf.put("\n".join(chosen) + "\n")
        answer = await tools.grep(locator, pattern, ignore_case=not options.case_sensitive, context=0)
        expected = [f"{number}:{line}" for number, line in enumerate(chosen, 1) if regex.search(line)]
        assert answer.split("\n")[:-1] == expected, pattern
        checked += 1
