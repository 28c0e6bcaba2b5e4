import re

import pytest

from dsh.spill_policy import SpillPolicy

TRACEBACK = """\
Traceback (most recent call last):
  File "app.py", line 40, in <module>
    main()
  File "app.py", line 31, in main
    return orders[key]
KeyError: 'eur'
"""


def word(number):
    return str(number).translate(str.maketrans("0123456789", "aeioulmnst"))


def passes(count, start=0):
    return "".join(f"test_{word(number)} ... ok\n" for number in range(start, start + count))


def without_colour(text):
    return re.sub(r"\x1b(\[[\d;]*[mK]|\(B)", "", text)


@pytest.mark.parametrize(
    ("tool", "first", "last"),
    [
        ("pytest", "_ test_invoice_is_in_dollars _", "test_orders.py:18: AssertionError"),
        ("cargo", "---- tests::opening_entry_counts stdout", " right: 12"),
        ("gcc", "In function ‘depth’", "      |               length"),
        ("node", "not ok 151", "operator: 'deepStrictEqual'"),
        ("javac", "error: cannot find symbol", "location: variable items"),
    ],
)
async def test_a_real_tools_failure_is_shown_whole(tool, first, last, recorded, store, call, parse, numbered):
    lines = [line.rstrip() for line in without_colour(recorded(tool)).split("\n")[:-1]]
    start = next(at for at, line in enumerate(lines) if first in line)
    end = next(at for at, line in enumerate(lines) if last in line and at > start)

    spilled = parse(await SpillPolicy(store, max_inline_bytes=2048).bound_text(call, recorded(tool)))

    assert "\n".join(lines[start : end + 1]) in spilled.preview
    shown = numbered(spilled.preview + "\n")
    assert {1, len(lines)} <= set(shown)
    assert shown == {number: lines[number - 1] for number in shown}
    assert spilled.stored == recorded(tool).encode()


@pytest.mark.parametrize(
    "failure",
    [
        "test_checkout ... FAILED\n",
        "--- FAIL: TestCheckout (0.00s)\n    cart_test.go:12: got 3, want 4\n",
        "\x1b[31merror\x1b[0m: linker failed\n",
        "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.\n",
        'Exception in thread "main" java.lang.NullPointerException\n\tat Shop.main(Shop.java:4)\n',
        "panic: assignment to entry in nil map\n",
        "fatal: repository is corrupt\n",
        "Segmentation fault (core dumped)\n",
        "CRITICAL the disk is full\n",
        "not ok 7 - adds tax\n",
        "  ✕ adds tax (3 ms)\n",
        "Killed\n",
        "#8 4.10 E: Unable to locate package foo\n#8 ERROR: process did not complete\n",
        "  1) Cart adds tax\n     Failure/Error: expect(1).to eq 2\n",
        "AssertionError: expected no errors\n",
        TRACEBACK,
    ],
)
@pytest.mark.parametrize("count", [5000, 80_000])
def test_one_failure_in_the_middle_is_found(failure, count, preview, numbered):
    shown = preview(passes(count) + failure + passes(count, count))
    assert without_colour(failure) in shown
    assert numbered(shown)[count + 1] == without_colour(failure).split("\n")[0]


def test_one_failure_in_the_middle_of_100_mb_is_found(preview, numbered):
    half = passes(25_000) * 120
    assert len(half) > 50e6
    assert numbered(preview(half + TRACEBACK + half))[25_000 * 120 + 6] == "KeyError: 'eur'"


@pytest.mark.parametrize("offset", range(-14, 3))
def test_a_failure_across_the_edge_of_a_block_is_found(offset, preview):
    before = passes(20_000)[: 2 * 128 * 1024 + offset - 1] + "\n"
    assert "\nfatal: bad object\n" in preview(before + "fatal: bad object\n" + passes(20_000))


@pytest.mark.parametrize(
    "line",
    [
        "ERROR request {n} failed: connection refused",
        "tests/test_errors.py::test_{w}_fails_with_exception PASSED",
        "  ✓ reports an error when {w} failed",
        "batch {w}: 0 errors, 0 failed",
        "src/{w}.c:{n}:5: warning: unused variable 'error'",
    ],
)
def test_a_flood_of_error_words_does_not_hide_the_failure(line, preview):
    flood = "".join(line.format(n=n, w=word(n)) + "\n" for n in range(30_000))
    assert "ERROR the disk is full\n" in preview(flood + "ERROR the disk is full\n" + flood)


def test_a_log_with_no_failure_shows_its_two_ends_alone(preview, numbered):
    half = "".join(f"INFO served the page error_{word(n)}\n" for n in range(5000))
    lines = (half * 2).splitlines()
    shown = preview(half * 2)
    assert shown.count("[...") == 1
    assert len(shown) > 1900
    assert all(line == lines[number - 1] for number, line in numbered(shown).items())


def test_the_step_that_failed_beats_noise_before_it_and_clean_up_after_it(preview):
    noise = "".join(f"error: optional probe {word(n)} failed\n" for n in range(300))
    step = "".join(f"src/{word(n)}.js is not formatted\n" for n in range(20))
    log = (
        f"##[group]Run probe\n{noise}##[group]Run format\n##[endgroup]\n{step}"
        f"##[error]Process completed with exit code 1.\n{noise}done\n"
    )
    assert f"##[group]Run format\n[... line 303 ...]\n{step}##[error]Process" in preview(log, 1200)


def test_a_few_whole_failures_beat_the_headings_of_many(preview):
    failures = [
        f"{n}) Shop::test_{word(n)}\nthe {word(n)} total is off\n\n/src/{word(n)}.php:4\n\n"
        for n in range(1, 200)
    ]
    shown = preview("$ phpunit\n" + "".join(failures) + "Tests: 199, Failures: 199.\n")
    headed = [failure for failure in failures if failure.split("\n")[0] + "\n" in shown]
    assert len(headed) > 10
    assert sum(failure.strip() in shown for failure in headed) >= 0.8 * len(headed)


@pytest.mark.parametrize(
    "redraw",
    ["\r{}% done", "\r\x1b[K{}% done", "\x1b[2K\x1b[1G{}% done", "\x1b[1000D\x1b[32m{}% done\x1b[0m"],
)
@pytest.mark.parametrize("after", [0, 5000])
def test_only_the_final_state_of_a_redrawn_line_is_shown(redraw, after, draw):
    bar = "".join(redraw.format(n / 200) for n in range(1, 20_001))
    shown = draw(f"{bar}\r\n{passes(after)}DONE\n")
    assert shown.text.startswith("100.0% done\n")
    assert shown.text.endswith("\nDONE\n")
    assert shown.text.count("% done") == 1
    assert shown.shown_bytes < 2000


def test_lines_that_the_cursor_went_up_to_redraw_are_left_out(preview, numbered):
    frames = "\x1b[2A".join(f"\x1b[2Kbase: {n}%\n\x1b[2Kapp: {n}%\n" for n in range(1, 1001))
    assert list(numbered(preview(frames + "DONE\n")).values()) == ["base: 1000%", "app: 1000%", "DONE"]


def test_backspaces_and_control_characters_are_applied(preview):
    assert preview("\x1b[1mwait |\b/\b-\bok\x07\x00\n" + passes(500)).startswith("wait ok\n")


def test_repeats_fold_with_their_true_count(preview):
    log = "starting\n" + "waiting for lock\n" * 50_000 + "error: gave up\n"
    assert preview(log) == (
        "starting\nwaiting for lock\n[... lines 3-50001 ...] (49999 more like the line above)\n"
        "error: gave up\n"
    )


def test_a_count_is_not_claimed_across_a_different_line(preview):
    half = "waiting for lock\n" * 70_000  # too long to be searched for odd lines
    assert "more like" not in preview(f"{half}got it\n{half}bye\n")


def test_timestamps_that_crowd_the_text_are_kept_only_where_they_matter(draw):
    lines = [*passes(3000).splitlines(), "ERROR no route", "  to host b", *passes(3000).splitlines()]
    shown = draw("".join(f"2026-01-02T03:04:05Z {line}\n" for line in lines))
    assert "\n2026-01-02T03:04:05Z ERROR no route\n  to host b\n" in shown.text
    assert shown.text.count("2026-") == 3
    assert shown.shown_bytes == len(re.sub(r"\[\.\.\. .*\n", "", shown.text))


def test_timestamps_stay_beside_long_messages(preview, numbered):
    log = "".join(f"03:04:05 INFO {word(n) * 60}\n" for n in range(100, 3000))
    assert all(line.startswith("03:04:05 ") for line in numbered(preview(log)).values())


def test_the_last_line_survives_long_lines_before_it(preview):
    assert preview(("x" * 20_000 + "\n") * 3 + "error: failed").split("\n")[-2] == "error: failed"


@pytest.mark.parametrize("filler", ["x", "é漢 ", "\x1b[32mok\x1b[0m,"])
def test_a_long_line_is_clipped_around_its_failure_with_true_offsets(filler, draw):
    log = f"$ make\n{filler * 300_000} error: linker failed {filler * 300_000}\nbye\n"
    shown = draw(log)
    assert "error: linker failed" in shown.text
    gaps = [
        (int(a), int(b) + 1) for a, b in re.findall(r"\[\.\.\. bytes (\d+)-(\d+), in line 2 ", shown.text)
    ]
    edges = [0, *(edge for gap in gaps for edge in gap), None]
    kept = b"".join(log.encode()[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    assert re.sub(r"\[\.\.\. .*|\s", "", shown.text) == re.sub(r"\s", "", without_colour(kept.decode()))
    assert shown.shown_bytes == len(kept)


def test_line_numbers_count_newlines_alone(preview, numbered):
    log = "a\rb\x0cc\u2028d\n" * 9 + passes(3000) + "error: lost\n" + passes(3000)
    assert numbered(preview(log))[3010] == "error: lost"


@pytest.mark.parametrize("saved", [lambda log: log.replace("\n", "\r\n"), lambda log: "\ufeff" + log])
def test_windows_line_ends_and_a_bom_change_nothing(saved, preview):
    log = passes(2000) + TRACEBACK + passes(2000)
    assert preview(saved(log)) == preview(log)


async def test_the_smallest_cap_still_shows_a_failure_between_long_first_and_last_lines(store, call):
    log = "$ cc " + "-Iinclude " * 45 + "\n" + passes(500) + "error: lost\n" + passes(500) + "took " * 90
    assert "\nerror: lost\n" in await SpillPolicy(store, max_inline_bytes=1024).bound_text(call, log)


@pytest.mark.parametrize(
    ("line", "usual", "odd"),
    [
        ("INFO job {n} exit code {}", 0, 137),
        ("worker {n} exited with code {}", 0, 137),
        ('10.0.0.1 - - "GET /{n} HTTP/1.1" {} 12', 200, 500),
        ("shard {n}: {} failed, 20 passed", 0, 3),
        ("shard {n}: {} tests failed", 0, 10),
        ("mod{n}.c: {} errors, 0 warnings", 0, 2),
        ("[INFO] Tests run: 4, Failures: {}, Errors: 0, Skipped: 0", 0, 1),
    ],
)
@pytest.mark.parametrize("count", [1000, 60_000])
def test_a_failure_that_only_a_digit_tells_is_shown(line, usual, odd, count, preview, numbered):
    half = "".join(line.format(usual, n=n) + "\n" for n in range(count))
    failure = line.format(odd, n=7)
    assert numbered(preview(f"{half}{failure}\n{half}"))[count + 1] == failure


@pytest.mark.parametrize(
    "failure",
    [
        "rank 0 failed with CUDA out of range",
        "worker 0 error: lost the lease",
        "error: null pointer in cart",
        "AssertionError: 0 != 1",
        "java.lang.NullPointerException: null",
        "Check failed: 0 == 1",
    ],
)
def test_a_zero_or_a_null_in_a_message_is_no_count_of_none(failure, preview):
    assert f"\n{failure}\n" in preview(f"{passes(3000)}{failure}\n{passes(3000)}")


def test_a_traceback_with_no_failure_word_is_found_in_a_long_log(preview):
    interrupt = TRACEBACK.replace("KeyError: 'eur'", "KeyboardInterrupt")
    assert interrupt in preview(passes(80_000) + interrupt + passes(80_000))


def test_device_strings_and_eight_bit_controls_are_not_shown(preview):
    assert preview("\x1b[1ma\x1bP1$r\x1b\\b\x9bc\n" + passes(500)).startswith("abc\n")


def test_a_failed_event_in_a_stream_of_events_is_shown(preview):
    names = [str(n).translate(str.maketrans("0123456789", "aeioulmnst")) for n in range(1200)]
    states = ["failed" if n == 600 else "ok" for n in range(1200)]
    events = (
        f'event: update\ndata: {{"job": "{a}", "state": "{b}"}}\n\n'
        for a, b in zip(names, states, strict=True)
    )
    assert '{"job": "maa", "state": "failed"}' in preview("".join(events))
