"""Runs the real tools on a small project, and checks the counts and paths against the files."""

import re
import shutil
import subprocess
import sys

import pytest

from dsh.spill_policy.preview import preview_text

VENDORED = [f"node_modules/lib{n // 20}/part{n}.js" for n in range(400)]
OWN = ["src/cart.py", "src/net/retry policy.py", "src/net/socket-2-pool.py", "docs/guide.md", "setup.py"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for name in VENDORED + OWN:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        last = "throttle = 3" if name.endswith("part207.js") else "error: none"
        (root / name).write_text(f"start:\nconnect(1)\n\n\n\n\n    connect({last})\nend\n")

    def run(command):
        if sys.platform == "win32":
            pytest.skip("needs the POSIX programs; find and tree are others on Windows")
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is missing")
        return subprocess.check_output(command.split(), cwd=root, stdin=subprocess.DEVNULL, encoding="utf-8")

    return run


LISTINGS = {
    "find .": 430,
    "find . -type f": 405,
    "rg --files": 405,
    "ls -R": 429,
    "ls -laR": 429,
    "tree": 429,
    "tree -C --charset ascii": 429,
}
SEARCHES = [
    "grep -rn connect .",
    "grep -r connect .",
    "grep -rn -C1 connect .",
    "grep -r -C1 connect .",
    "rg -n --color always connect .",
    "rg --vimgrep connect .",
    "rg -n --heading -C1 connect .",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("command", LISTINGS)
def test_a_listing_folds_the_bulk_and_shows_the_projects_own_paths_whole(command, newline, run, preview):
    shown = preview(run(command).replace("\n", newline), 1200)
    assert f"[Listing of {LISTINGS[command]} paths." in shown
    assert re.search(r"node_modules/ \(4[02]0\)", shown)
    assert not re.search(r"lib\d+/ \(", shown)
    assert all(path in shown for path in OWN)


@pytest.mark.parametrize("command", ["find .", "rg --files", "ls -R", "ls -laR", "tree"])
def test_a_path_that_the_intent_names_is_shown_whole(command, run):
    shown = preview_text(run(command), max_bytes=900, intent="It crashes in part207 when the cart is empty")
    assert "node_modules/lib10/part207.js" in shown
    assert "src/cart.py" in shown


@pytest.mark.parametrize("command", SEARCHES)
def test_search_hits_are_counted_by_file(command, run, preview):
    shown = preview(run(command), 1200)
    assert "[810 search hits in 405 files" in shown
    assert "node_modules/ (800)" in shown
    assert all(f"{path} (2)" in shown for path in OWN)


@pytest.mark.parametrize("command", SEARCHES)
def test_a_matching_hit_is_shown_under_its_file(command, run):
    shown = preview_text(run(command), max_bytes=1200, intent="Where is throttle set?")
    assert re.search(r"lib10/part207.js \(2\)\n .*connect\(throttle = 3\)", shown)


def test_counts_from_grep_are_not_called_hits(run, preview):
    shown = preview(run("grep -rc throttle ."), 900)
    assert "[Listing of 405 paths" in shown
    assert "part207.js:1" in shown


def paths(count=3000, start="./"):
    return "".join(f"{start}lib{n // 30}/part{n}.js\n" for n in range(count))


def test_windows_paths_are_rolled_up(preview):
    assert "C:\\app\\lib0\\ (30)" in preview(paths(300, "C:/app/").replace("/", "\\"))


def test_each_sort_of_complaint_is_shown_and_not_counted_as_a_path():
    denied = "".join(f"find: './secret{n}': Permission denied\n" for n in range(200))
    text = paths() + denied + "find: './loop': Too many levels of symbolic links\n" + paths()
    shown = preview_text(text, max_bytes=1500, intent="Open part77 and part78")
    assert "Listing of 6000 paths, and 201 other lines" in shown
    assert shown.count("Permission denied") == 1
    assert "Too many levels" in shown


def test_a_failed_run_after_a_listing_is_shown(preview):
    run = "".join(f"step {n} is done\n" for n in range(40))
    assert "KeyError: 'eur'" in preview(paths() + run + "KeyError: 'eur'\n" + run)


def test_past_the_work_limit_counts_say_at_least_and_later_lines_are_still_found():
    text = (
        "".join(f"./d{n}/a.c\n" for n in range(30_000))
        + "find: 'x': Permission denied\n./src/ledger.c\n"
        + paths()
    )
    shown = preview_text(text, intent="Open the ledger")
    assert int(re.search(r"Listing of at least (\d+) paths", shown)[1]) <= 30_000
    assert "./src/ledger.c (" not in shown
    assert "./src/ledger.c" in shown
    assert "Permission denied" in shown


@pytest.mark.parametrize(
    "line",
    [
        "src/part{0}.c:{0}:5: warning: unused variable",
        "tests/test_{0}.py::test_total PASSED",
        "tests/test_{0}.py ....  [ 10%]",
        "[{0}/900] Building src/part{0}.o",
        "2026/01/05 10:00:00 served /item/{0}",
        "src/part{0}.c,{0}",
        "https://shop.example/item/{0}",
    ],
)
def test_output_that_only_holds_paths_is_no_listing(line, draw):
    assert draw("".join(line.format(n) + "\n" for n in range(900))).kind != "listing"


def test_a_nested_list_of_files_gives_whole_paths(preview):
    folders = "".join(f"  - lib{n}/\n    - a.py\n    - b.py\n" for n in range(300))
    shown = preview(f"- /app/\n{folders}")
    assert "Listing of 901 paths" in shown
    assert "\n/app/lib3/a.py\n" in shown


def test_find_with_long_columns_is_rolled_up(run):
    shown = preview_text(run("find . -ls"), max_bytes=2000)
    assert "./node_modules/ (420)" in shown
    assert "\n./src/net/socket-2-pool.py\n" in shown


@pytest.mark.parametrize(
    ("form", "large", "larger"),
    [("{}\t{}\n", "900K", "1.5M"), ("{}\t{}\n", "999", "1000"), ("{:>7} 40 900 {}\n", "500", "600")],
    ids=["du -h", "du", "wc"],
)
def test_sizes_are_listed_largest_first(form, large, larger):
    lines = [form.format(n % 7 * 4, f"./data/set{n}/rows.csv") for n in range(2000)]
    lines[700], lines[900] = form.format(large, "./big/a.bin"), form.format(larger, "./big/b.bin")
    lines[1200] = "du: cannot read directory './keys': Permission denied\n"
    shown = preview_text("".join(lines), max_bytes=2000)
    assert f"in 1999 lines, and 1 other line. The largest:\n{lines[900]}{lines[700]}" in shown
    assert lines[1200] in shown
    assert all(line + "\n" in lines for line in re.findall(r"^[^\[\n].*[^\]\n]$", shown, re.MULTILINE))
