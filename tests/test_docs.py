"""The docs' examples run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parent.parent
PAGES = sorted(
    path.relative_to(REPO).as_posix()
    for pattern in ("README.md", "docs/*.md", "packages/*/*/README.md")
    for path in REPO.glob(pattern)
)
# These need a model or a server, so tests that have one run them.
RUN_ELSEWHERE = {"docs/frameworks.md", "docs/mcp.md", "docs/s3.md"}
WITH_EXAMPLES = [
    page for page in PAGES if page not in RUN_ELSEWHERE and "```python\n" in (REPO / page).read_text()
]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_python_examples_run(page, doc_blocks, tmp_path):
    code = "\n".join(doc_blocks(page))
    (tmp_path / "example.py").write_text(code)
    runner = ["-m", "pytest", "--disable-plugin-autoload"] if "dsh.spill.testing" in code else []
    result = subprocess.run(
        [sys.executable, *runner, "example.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_the_readmes_first_command_answers_its_question(doc_blocks, tmp_path):
    first, second = doc_blocks("README.md", "sh")[0].splitlines()
    assert second == "uv run pytest"
    output = subprocess.check_output(first.removeprefix("uv run "), shell=True, cwd=tmp_path, text=True)
    assert len(output.encode()) <= 2048
    assert doc_blocks("README.md", "text")[1] in output
    assert Path(re.search(r"^Full text: (.+)$", output, re.M)[1]).stat().st_size > 100_000


def test_the_command_pages_examples_run(doc_blocks, tmp_path):
    script = "\n".join(doc_blocks("docs/command.md", "sh"))
    assert "Would remove" in subprocess.check_output(["bash", "-euc", script], cwd=tmp_path, text=True)


def test_both_editions_have_the_same_code_and_sections(doc_blocks):
    for info in ("python", "python type-equiv"):
        assert doc_blocks("docs/spill.md", info) == doc_blocks("docs/spill.ja.md", info) != []
    english, japanese = (
        re.findall(r"^#+ |^\| ", (REPO / "docs" / n).read_text(), re.M) for n in ("spill.md", "spill.ja.md")
    )
    assert english == japanese


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"^```.*?^```", "", (REPO / page).read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        path = (REPO / page).parent / target if target else REPO / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)$", path.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}
