"""Failures are grouped by cause, in any language, and the preview stops when nothing new is left."""

import random
import re
import string
import uuid

import pytest

from dsh.spill_policy.preview._content import TextContent
from dsh.spill_policy.preview._failures import has_failure


def word(number):
    return str(number).translate(str.maketrans("0123456789", "kpiourmnst"))


def lines(count, line, odd=None):
    """Lines made by a function, with an odd one in their middle."""
    made = [line(number) for number in range(count)]
    made[count // 2 : count // 2] = [odd] if odd else []
    return "\n".join(made) + "\n"


def counts(shown):
    """Return each stated count by its cause, with whether it claims to be exact."""
    notes = re.findall(r"^\[(At least )?(\d+) lines like line \d+: (.*)\]$", shown, re.M)
    return {cause: (int(count), not at_least) for at_least, count, cause in notes}


def pytest_run(causes):
    reports = (
        f"_____ test_{word(n)} _____\n\n    def test_{word(n)}():\n>       ship()\nE       {cause}\n\n"
        for n, cause in enumerate(causes)
    )
    listed = (f"FAILED test_ship.py::test_{word(n)} - {cause}\n" for n, cause in enumerate(causes))
    return "".join(
        ("=== test session starts ===\n", *reports, *listed, f"=== {len(causes)} failed in 2s ===\n")
    )


def test_each_cause_is_shown_with_its_true_count_before_any_is_shown_twice(preview):
    causes = ["KeyError: 'port'"] * 60
    causes[20:23] = ["OSError: no dock"] * 3
    causes[40] = "ValueError: too heavy"
    shown = preview(pytest_run(causes), 500)
    quoted = re.sub(r"(?m)^\[.*", "", shown)
    assert all(cause in quoted for cause in causes)
    assert quoted.count("KeyError") <= 2
    assert counts(shown) == {"KeyError: 'port'": (56, True), "OSError: no dock": (3, True)}
    assert shown.endswith("=== 60 failed in 2s ===\n")


def test_a_count_names_a_line_that_gives_its_cause(preview):
    log = pytest_run(["KeyError: 'port'"] * 60)
    number = int(re.search(r"lines like line (\d+)", preview(log))[1])
    assert "KeyError: 'port'" in log.split("\n")[number - 1]


def test_no_count_is_given_when_every_report_is_shown(preview):
    log = lines(2000, lambda n: f"test_{n} ... ok", "a.c:1: error: no type\nb.c:2: error: no type")
    assert "a.c:1: error: no type\nb.c:2: error: no type\n" in preview(log)
    assert not counts(preview(log))


def test_alike_errors_leave_room_for_the_totals_and_the_verdict(preview):
    errors = lines(300, lambda n: f"src/{word(n)}.ts({n},3): error TS2304: Cannot find name 'x'.")
    after = lines(80, lambda n: f"sent the {word(n)} report")
    verdict = "##[error]Process completed with exit code 2.\n"
    shown = preview(f"$ tsc\n{errors}Found 300 errors.\n{after}{verdict}{after}", 600)
    assert "\nFound 300 errors.\n" in shown
    assert verdict in shown
    assert counts(shown) == {"error TS#: Cannot find name 'x'.": (300, True)}


IDS = {
    "number": lambda rng: str(rng.randrange(10**6)),
    "UUID": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "hash": lambda rng: rng.randbytes(20).hex(),
    "path": lambda rng: f"/srv/job-{rng.randrange(999)}/part{rng.randrange(99)}.bin",
    "token": lambda rng: "req_" + "".join(rng.choices(string.ascii_letters + string.digits, k=16)),
}


@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("count", [10_000, 70_000])
def test_ids_hide_neither_a_rare_error_nor_the_count_of_a_common_one(kind, count, preview):
    rng = random.Random(1)

    def line(number):
        message = "INFO served {}" if number % 4 else "ERROR upload {} failed: gateway timeout"
        return f"10:{number % 60:02}:00 {message.format(IDS[kind](rng))}"

    shown = preview(lines(count, line, f"10:30:00 ERROR upload {IDS[kind](rng)} failed: quota spent"))
    assert "quota spent" in shown
    [(stated, is_exact)] = counts(shown).values()
    assert not is_exact
    assert 2490 <= stated <= count // 4


def test_a_flood_that_differs_in_a_name_does_not_hide_another_error(preview):
    assert "the disk is full" in preview(
        lines(9000, lambda n: f"ERROR user {word(n)} was not found", "ERROR now the disk is full")
    )


def test_a_count_of_none_is_not_counted_as_a_failure_in_a_flood(preview):
    log = lines(6000, lambda n: "ERROR lost the lease" if n % 2 else f"shard {n % 9}: {0 if n else 3} failed")
    assert counts(preview(log)) == {"ERROR lost the lease": (3000, False)}


@pytest.mark.parametrize(
    ("progress", "failure"),
    [
        ("正在编译 {}.c", "链接失败：缺少符号"),
        ("{}.c をコンパイルしています", "エラー: シンボルがありません"),
        ("Сборка файла {}", "Ошибка: нет символа"),
        ("Übersetze {}", "Fehler beim Binden"),
        # No word of these two is known. They break the pattern.
        ("Käännetään {}.c", "Virhe: symboli puuttuu"),
        ("ترجمة الملف {}", "خطأ: الرمز مفقود"),
    ],
)
def test_an_error_in_another_language_is_shown(progress, failure, preview):
    assert f"\n{failure}\n" in preview(lines(5000, lambda n: progress.format(word(n)), failure))


def test_a_cause_far_from_the_end_comes_before_the_closing_chatter(preview, recorded):
    assert "\nts/audit.ts:1:28 - error TS7006" in preview(recorded("tsc"), 700)


def test_an_indented_error_comes_with_the_line_that_names_its_file(preview, recorded):
    assert "/lint/parcel.js\n" in preview(recorded("eslint"), 800)


@pytest.mark.parametrize(
    "line",
    [
        "tests/test_{}.py::test_ships PASSED",
        "test {}::ships ... ok",
        "ok  \tshop/{}\t0.01s",
        "    ✓ ships {} without error (2 ms)",
        "   Compiling {} v0.1.0",
        "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0 - in shop.{}",
    ],
)
def test_a_clean_run_takes_under_a_kilobyte(line, preview):
    shown = preview(lines(30_000, lambda n: line.format(word(n))) + "30000 passed in 9s\n", 16_000)
    assert shown.endswith("\n30000 passed in 9s\n")
    assert len(shown.encode()) < 1000


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        (
            "ok  \tshop/{}\t0.01s",
            "--- FAIL: TestTax (0.00s)\n    tax_test.go:3: got 1, want 2\nFAIL\tshop/tax\t0.01s",
        ),
        ("\x1b[1;32mbuilt\x1b[0;37m {}", "\x1b[1;31merror\x1b[0;37m: got 1, want 2"),
        ("^[[1;32mbuilt^[[0;37m {}", "^[[1;31merror^[[0;37m: got 1, want 2"),
    ],
)
def test_a_log_with_tabs_or_semicolons_in_every_line_is_no_table(line, failure, draw):
    shown = draw(lines(900, lambda n: line.format(word(n)), failure))
    assert shown.kind == "log"
    assert "got 1, want 2" in shown.text
    assert "^[" not in shown.text


@pytest.mark.parametrize(
    "commit",
    [
        "commit {id}\nAuthor: A <a@example.com>\n\n    Fix: the {name} build failed\n\n {name}.py | 2 +-\n",
        "\x1b[33mcommit {id}\x1b[m\nAuthor: A <a@example.com>\n\n    error: {name} is fixed\n",
        "{id:.7} Fix the {name} test that failed",
    ],
)
def test_a_history_of_fixes_is_no_failed_run(commit):
    history = lines(300, lambda n: commit.format(id=f"a{n:039x}", name=word(n)))
    assert not has_failure(TextContent(history))


def test_no_break_spaces_are_read_as_spaces(preview):
    log = lines(3000, lambda n: f"test {word(n)} fails without a port ... ok", "error: no dock")
    assert preview(log.replace(" ", "\xa0")).count("\n") <= preview(log).count("\n")
    assert "error:\xa0no\xa0dock" in preview(log.replace(" ", "\xa0"))
