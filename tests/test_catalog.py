import os
import re
import shutil
import subprocess
import sys

import pytest

SECTION = re.compile(rb"<!-- catalog:start -->.*<!-- catalog:end -->", re.DOTALL)
TYPES = "packages/spill/spill/src/dsh/spill/_types.py"
STORE = "packages/spill/spill/src/dsh/spill/_store.py"


@pytest.fixture
def copy(repo, tmp_path):
    for folder in ("docs", "packages", "scripts"):
        shutil.copytree(
            repo / folder, tmp_path / folder, ignore=shutil.ignore_patterns("tests", "__pycache__")
        )
    return tmp_path


def generate(root, *flags, **env):
    command = [sys.executable, root / "scripts/gen_catalog.py", *flags]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | env)


def pages(root):
    return {path.name: path.read_bytes() for path in (root / "docs").glob("*.md")}


def edit(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def test_catalogs_are_rebuilt_the_same_in_both_editions_and_prose_is_untouched(copy):
    with (copy / "docs/spill.ja.md").open("ab") as page:
        page.write("末尾 \r\n".encode())
    before = pages(copy)
    for name, text in before.items():
        (copy / "docs" / name).write_bytes(SECTION.sub(b"<!-- catalog:start -->\n<!-- catalog:end -->", text))
    assert generate(copy, PYTHONHASHSEED="7", LC_ALL="C").returncode == 0
    assert pages(copy) == before
    section = SECTION.search(before["spill.md"])[0]
    assert section == SECTION.search(before["spill.ja.md"])[0]
    assert b"async def save_text(self, request: SaveTextSpill, /) -> SpillRef:" in section
    assert b"class S3SpillStore" in SECTION.search(before["s3.md"])[0]


def test_check_prints_the_drift_and_writes_nothing(copy):
    edit(copy / TYPES, "The exact size stored.", "Some size.")
    before = pages(copy)
    result = generate(copy, "--check")
    assert (result.returncode, pages(copy)) == (1, before)
    assert result.stdout.count('+    """Some size."""') == 2
    assert (generate(copy).returncode, generate(copy, "--check").returncode) == (0, 0)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (TYPES, "retrieval_hint: str", "retrieval_hint: str | None"),
        (TYPES, "    label: str\n", "    label: str\n    extra: int\n"),
        (STORE, "async def save_text", "def save_text"),
    ],
)
def test_a_quoted_type_that_differs_from_the_source_fails_even_after_regenerating(copy, source, old, new):
    edit(copy / source, old, new)
    result = generate(copy)
    assert result.returncode == 1
    assert re.findall(r"--- docs/(spill[.a-z]*):\d+", result.stdout) == ["spill.ja.md", "spill.md"]


@pytest.mark.parametrize(
    ("code", "message"), [("class Made: ...", "Made is not a public name"), ("class", "is not Python")]
)
def test_a_quote_of_nothing_real_fails(copy, code, message):
    (copy / "docs/new.md").write_text(f"```python type-equiv\n{code}\n```\n")
    result = generate(copy, "--check")
    assert result.returncode == 1
    assert message in result.stdout


def test_a_missing_marker_is_named_and_nothing_is_written(copy):
    edit(copy / TYPES, "The exact size stored.", "Some size.")
    edit(copy / "docs/spill.ja.md", "<!-- catalog:end -->", "")
    before = pages(copy)
    result = generate(copy)
    assert (result.returncode, pages(copy)) == (1, before)
    assert result.stderr.startswith("gen_catalog: docs/spill.ja.md needs the marker")


def test_source_that_does_not_parse_is_named(copy):
    edit(copy / TYPES, "class SpillRef:", "class SpillRef")
    (line,) = generate(copy).stderr.splitlines()
    assert "_types.py, line" in line
