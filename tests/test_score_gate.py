import gzip
import json
import subprocess
import sys

import pytest

PASSES = "".join(f"test_{n} ... ok\n" for n in range(999))
FAILURE = "error: the disk is full"


@pytest.fixture
def check(clone):
    """Return a function that runs the gate on one log, of whose two labelled lines one can be shown."""
    folder = clone / "corpus/logchunks"
    folder.mkdir(parents=True)
    (folder / "a.log.gz").write_bytes(gzip.compress(f"{PASSES}{FAILURE}\n{PASSES}".encode()))
    (folder / "labels.jsonl").write_text(
        json.dumps({"id": "a", "project": "p", "lines": [FAILURE, "absent"]})
    )
    (clone / "scorer.py").write_text("print('papers (9 cases, cap 4096): blind 12.0%, with intent 80.0%')")
    (clone / "docs").mkdir()

    def check(*rows):
        (clone / "docs/previews.md").write_text("\n".join(rows))
        command = [
            sys.executable,
            "scripts/score_previews.py",
            "corpus",
            "--check",
            "--questions",
            "scorer.py",
        ]
        return subprocess.run(command, cwd=clone, capture_output=True, text=True)

    return check


def test_a_score_within_a_point_of_the_docs_passes(check):
    done = check(
        "| LogChunks | 4,096 | 99.0% | **50.9%** |",
        "| LogChunks | 8,192 | 99.0% | **99.0%** |",
        "| papers | 4,096 | **80.9%** |",
    )
    assert done.returncode == 0, done.stderr
    assert "| LogChunks | 50.9% | 50.0% |" in done.stdout


def test_each_score_that_fell_further_is_named(check):
    done = check("| LogChunks | 4,096 | **51.1%** |", "| papers | 4,096 | **81.1%** |")
    assert done.returncode == 1
    assert "under the figure in the docs: papers, LogChunks" in done.stderr


def test_a_data_set_with_no_figure_fails(check):
    done = check()
    assert done.returncode == 1
    assert "no score for LogChunks" in done.stderr
