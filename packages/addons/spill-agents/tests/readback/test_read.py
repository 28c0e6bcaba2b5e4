import random

import pytest

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_policy.text import decode, split_lines

ATOMS = [b"a", b"word ", b"\r", b"\f", b"\x1b[31m", b"\xff", b"\xe2\x82", b"\x80", b"\0"]
ATOMS += [char.encode() for char in "é語😀\u2028"]


def random_text(rng):
    lengths = rng.choices([0, 1, 5, 40, 150, 900], k=rng.randint(1, 25))
    lines = [b"".join(rng.choices(rng.choice([ATOMS, [rng.choice(ATOMS)]]), k=k)) for k in lengths]
    return b"\n".join(lines) + rng.choice([b"\n", b"end"])


def numbered(count):
    return "".join(f"line {number}\n" for number in range(1, count + 1))


def check_rows(rows, data):
    """Check that the rows hold all of `data` once, with true numbers and offsets."""
    lines = split_lines(data)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line) + 1)
    rebuilt = {}
    for row in rows:
        number = row.line if row.line > 0 else len(lines) + 1 + row.line
        rebuilt[number] = rebuilt.get(number, "") + row.text
        assert number == max(rebuilt)
        if row.start is None:
            assert row.text == decode(lines[number - 1])
        else:
            assert starts[number - 1] <= row.start <= row.last < starts[number]
            assert row.text == decode(data[row.start : row.last + 1])
    assert rebuilt == dict(enumerate(map(decode, lines), 1))


@pytest.mark.parametrize("seed", range(60))
async def test_following_the_continuations_returns_every_byte_once(
    seed, shelf, follow, block_sizes, monkeypatch
):
    rng = random.Random(seed)
    block_sizes(rng.choice([1, 7, 64, 1000]), rng.choice([50, 300]))
    monkeypatch.setattr("dsh.spill_agents._readback.read._NUMBERING_BYTES", rng.choice([0, 3000, 10**6]))
    data, cap, count = random_text(rng), rng.choice([1024, 1500, 4096]), rng.choice([1, 3, 200])
    locator = shelf.put(data)

    pages = await follow(
        SpillTools(shelf, max_bytes=cap), "spill_read", {"locator": locator, "count": count}, cap
    )
    check_rows([row for page in pages for row in page.rows], data)
    assert max(len(page.rows) for page in pages) <= count
    assert ("no final newline" in pages[-1].footer) == (not data.endswith(b"\n"))

    pages = await follow(
        SpillTools(shelf, max_bytes=cap), "spill_read", {"locator": locator, "tail": count}, cap
    )
    check_rows([row for page in reversed(pages) for row in page.rows], data)
    assert max(len(page.rows) for page in pages) <= count


@pytest.mark.parametrize("seed", range(20))
async def test_any_line_is_found_in_any_order(seed, shelf, block_sizes):
    rng = random.Random(seed)
    block_sizes(rng.choice([1, 7, 64, 1000]), rng.choice([5, 50]))
    lines = ["x" * rng.choice([0, 0, 3, 90]) for _ in range(300)]
    tools, locator = SpillTools(shelf), shelf.put("\n".join(lines) + "\n")
    for number in rng.sample(range(1, 301), 30):
        for line in (number, number - 301)[: 1 + seed % 2]:
            assert (await tools.read(locator, line=line, count=1)).startswith(
                f"{number}:{lines[number - 1]}\n["
            )


async def test_paging_keeps_a_long_line_and_what_follows_it(shelf, follow):
    data = b"short\n" + b"x" * 15_000 + b"\nKEY"
    pages = await follow(SpillTools(shelf, max_bytes=1024), "spill_read", {"locator": shelf.put(data)}, 1024)
    check_rows([row for page in pages for row in page.rows], data)


async def test_a_byte_inside_a_character_reads_from_its_start(shelf):
    tools, locator = SpillTools(shelf), shelf.put("a\n😀😀z\n")
    for byte in range(2, 6):
        assert (await tools.read(locator, byte=byte)).startswith("2:😀😀z\n")
    for byte in range(6, 10):
        assert (await tools.read(locator, byte=byte)).startswith("2 [bytes 6-10]:😀z\n")


async def test_a_second_read_is_one_small_request_at_any_depth(shelf):
    tools, locator = SpillTools(shelf), shelf.put(numbered(500_000))
    await tools.read(locator, line=499_000)
    for line in (2, 250_000, 490_000):
        shelf.requests.clear()
        assert (await tools.read(locator, line=line)).startswith(f"{line}:line {line}\n")
        assert len(shelf.requests) == 1
        assert shelf.requests[0] < 40_000


async def test_a_search_leaves_the_index_for_the_next_read(shelf):
    tools, locator = SpillTools(shelf), shelf.put(numbered(500_000))
    await tools.grep(locator, "absent")
    shelf.requests.clear()
    assert (await tools.read(locator, line=490_000)).startswith("490000:line 490000\n")
    assert len(shelf.requests) == 1


async def test_a_first_read_near_the_start_fetches_little(shelf):
    await SpillTools(shelf).read(shelf.put(numbered(500_000)), line=20_000)
    assert sum(shelf.requests) < 500_000


async def test_a_tail_of_a_large_artifact_fetches_little_and_says_how_it_numbers(shelf):
    tools, locator = SpillTools(shelf), shelf.put(numbered(500_000))
    answer = await tools.read(locator, tail=2)
    assert answer.startswith("-2:line 499999\n-1:line 500000\n")
    assert "numbered from the end" in answer
    assert len(shelf.requests) == 1
    assert shelf.requests[0] < 20_000
    assert (await tools.read(locator, line=-2)).startswith("499999:line 499999\n")
    assert (await tools.read(locator, tail=1)).startswith("500000:line 500000\n")


async def test_a_tail_that_does_not_fit_keeps_the_end(shelf):
    answer = await SpillTools(shelf).read(shelf.put("x" * 3_000_000 + "THE END"), tail=10**30)
    assert "THE END\n[End of output" in answer
    assert sum(shelf.requests) < 20_000


async def test_the_cache_forgets_the_oldest_artifact(shelf, monkeypatch):
    monkeypatch.setattr("dsh.spill_agents._readback.artifact._CACHE_MARKS", 1000)
    tools, locators = SpillTools(shelf), [shelf.put(numbered(50_000)) for _ in range(5)]
    for locator in locators:
        await tools.read(locator, line=49_000)
    for locator, remembered in ((locators[-1], True), (locators[0], False)):
        shelf.requests.clear()
        await tools.read(locator, line=49_000)
        assert (len(shelf.requests) == 1) == remembered


@pytest.mark.parametrize(
    ("arguments", "first_row"),
    [
        ({"line": 0}, "1:line 1"),
        ({"line": -(10**9)}, "1:line 1"),
        ({"line": "7", "count": 10**40}, "7:line 7"),
        ({"line": 7.0, "count": -1}, "7:line 7"),
        ({"line": 7, "count": 0, "tail": 0, "byte": 0}, "7:line 7"),
        ({"line": None, "count": "", "tail": " 2 ", "byte": None}, "9:line 9"),
        ({"line": 1, "tail": -2, "byte": 10**9}, "9:line 9"),
        ({"line": 2, "byte": 9}, "2 [bytes 9-12]:ne 2"),
        ({"byte": -8}, "10:line 10"),
    ],
)
async def test_odd_arguments_get_the_sensible_result(arguments, first_row, shelf):
    answer = await SpillTools(shelf).call("spill_read", {"locator": shelf.put(numbered(10)), **arguments})
    assert answer.split("\n")[0] == first_row


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"line": 11}, "The last line is 10"),
        ({"line": 10**400}, "The last line is 10"),
        ({"byte": 71}, "only 71 bytes"),
        ({"line": 3, "tail": 3}, "not both"),
    ],
)
async def test_a_place_that_is_not_there_gets_a_message(arguments, message, shelf):
    with pytest.raises(SpillError, match=message):
        await SpillTools(shelf).read(shelf.put(numbered(10)), **arguments)


async def test_an_empty_artifact_says_so(shelf):
    tools, locator = SpillTools(shelf), shelf.put("")
    assert await tools.read(locator) == await tools.read(locator, tail=5) == "[The output is empty.]"
    assert await tools.grep(locator, "^") == "[No match.]"


async def test_a_tail_that_ends_before_the_start_is_empty(shelf):
    answer = await SpillTools(shelf).read(shelf.put("a\nb\n"), tail=2, byte=-99)
    assert answer == "[Nothing comes before this.]"
