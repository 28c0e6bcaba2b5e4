import difflib
import os
import re
import shutil
import subprocess

import pytest

from dsh.spill_policy.preview import preview_text


def body(name, count=400):
    return "".join(f"{name} error {n}\n" for n in range(count))


def listed(shown):
    return re.findall(r"^line (\d+): (.+?) \+(\d+) -(\d+)(?: \((\w+)\))?\]?$", shown, re.MULTILINE)


def unified(name, old, new):
    return "".join(
        difflib.unified_diff(old.splitlines(True), new.splitlines(True), name, name, "then", "now")
    )


@pytest.mark.skipif(not shutil.which("git"), reason="git is missing")
@pytest.mark.parametrize(
    "command",
    ["diff HEAD~", "diff --color HEAD~", "diff --stat -p HEAD~", "show", "format-patch -1 --stdout"],
)
def test_a_git_diff_lists_each_file_with_its_counts_and_its_line(command, tmp_path, preview):
    def git(arguments):
        quiet = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *who, *arguments.split()], cwd=tmp_path, env=quiet, text=True)

    def commit(files):
        for path in tmp_path.glob("*.*[!t]"):
            path.unlink()
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        git("add .")
        git("commit -qm change")

    git("init -q")
    commit({"a b.sql": "-- old\n@@ -1 +1 @@\n", "gone.c": body("gone"), "was.c": body("kept")})
    commit(
        {"a b.sql": "++ new\n@@ -1 +1 @@\nend", "blob.bin": "\0", "new.c": "x\n" * 900, "now.c": body("kept")}
    )
    text = git(command)
    starts = [str(n) for n, line in enumerate(text.split("\n"), 1) if "diff --git" in line]

    shown = preview(text)

    assert "\x1b" not in shown
    assert "[Diff of 5 files, +902 -401:" in shown
    assert listed(shown) == [
        (starts[0], "a b.sql", "2", "1", ""),
        (starts[1], "blob.bin", "0", "0", "new"),
        (starts[2], "gone.c", "0", "400", "deleted"),
        (starts[3], "new.c", "900", "0", "new"),
        (starts[4], "now.c", "0", "0", "renamed"),
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_plain_unified_diff_is_listed_too(newline, preview):
    text = unified("a.txt", body("a"), "") + unified("b.txt", "same\n\n", "same\n\nmore\n")
    shown = preview(text.replace("\n", newline))
    assert listed(shown) == [("1", "a.txt", "0", "400", ""), ("404", "b.txt", "1", "0", "")]


def test_files_that_do_not_fit_are_counted(preview):
    shown = preview("".join(unified(f"src/{n}.py", "a\n", "b\n") for n in range(3000)))
    assert "[Diff of 3000 files, +3000 -3000:" in shown
    assert f"\nand {3000 - len(listed(shown))} more files]" in shown


def test_a_log_that_opens_with_a_diff_is_a_log(preview):
    passes = "".join(f"test_{n} ... ok\n" for n in range(999))
    shown = preview(unified("a.py", "a\n", "b\n") + passes + "test_cart ... FAILED\n" + passes)
    assert "test_cart ... FAILED" in shown


def test_a_matching_hunk_is_quoted_under_its_file():
    files = [unified(f"src/{n}.py", body("old", 30), body("new", 30)) for n in range(40)]
    files[20] = unified("src/tax.py", body("a"), body("a").replace("a error 200", "vat_rate = 19"))
    shown = preview_text("".join(files), max_bytes=1200, intent="Who changed vat_rate?")
    assert "[Diff of 40 files, +1171 -1171:" in shown
    assert re.search(r"(?s)\+\+\+ src/tax.py.*@@ -198,7 \+198,7 @@\n.*\+vat_rate = 19\n", shown)


def test_a_hunk_is_counted_across_blocks_and_very_long_lines(preview):
    text = unified("big.js", "", "+" * 300_000 + "\n" + body("a", 20_000)) + unified("b", "x\n", "")
    assert listed(preview(text)) == [("1", "big.js", "20001", "0", ""), ("20005", "b", "0", "1", "")]


def test_blank_lines_after_a_diff_do_not_change_it(preview):
    assert "[Diff of 1 file, +1 -1:" in preview(unified("a.py", "a\n", "b\n") + "\n" * 200_000)


def test_past_the_work_limit_the_counts_say_at_least(preview):
    assert "[Diff of at least " in preview(unified("a.py", "a\n", "b\n") * 20_000)
