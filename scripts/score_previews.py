"""Score the previews on failed CI logs: how many of the lines that explain each failure are shown?

    uv run python scripts/score_previews.py CORPUS [--only PROJECT ...] [--misses]
    uv run python scripts/score_previews.py CORPUS --check [--questions SCORER]

CORPUS holds one folder for each data set. Each has a `labels.jsonl`, whose records give an `id`, a
`project` and the labelled `lines`, and for each record an `<id>.log.gz`.

Every log goes through `SpillPolicy` with a real `LocalSpillStore`, so the notice and the gap markers
count against the cap. A labelled line counts if it stands whole in the replacement, colours aside.
A score is the mean, over logs, of the share of lines that count.

`--check` fails if a score at 4,096 bytes is more than a point under its figure in docs/. A figure is the bold
cell of a table row that opens with the data set's name and has a cell `4,096`. For each question set with
such a row, SCORER is run as `SCORER --cap 4096 SET`, and must print `with intent 12.3%`.
"""

import argparse
import gzip
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from benchlib import print_table
from dsh.spill import CallId, SessionId
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_policy.text import decode, strip_escapes

CAPS = (2048, 4096, 8192)
CHECKED_CAP = 4096
TOLERANCE = 1.0  # in percentage points
DOCS = Path(__file__).resolve().parent.parent / "docs"
DOC_NAMES = {"logchunks": "LogChunks", "logdx": "LogDx-CI"}
QUESTION_SETS = ("source", "papers", "records")
CALL = ToolCall(session_id=SessionId("score"), tool_name="bash", call_id=CallId("1"))


class Log(NamedTuple):
    name: str
    project: str
    text: str
    lines: list[str]


def without_colour(text: str) -> str:
    """Remove escape codes, and colours that are spelled out as `^[[31m`."""
    return re.sub(r"\^\[\[[\d;]*[mK]", "", decode(strip_escapes(text.encode())))


def load(labels: Path) -> list[Log]:
    logs = []
    for line in labels.read_bytes().splitlines():
        row = json.loads(line)
        data = gzip.decompress(labels.with_name(f"{row['id']}.log.gz").read_bytes())
        lines = [without_colour(line).strip() for line in row["lines"]]
        logs.append(Log(row["id"], row["project"], data.decode(errors="replace"), lines))
    return logs


def score(logs: list[Log], cap: int, preview: Literal["auto", "head-tail"]) -> list[float]:
    scores = []
    # The locator counts against the cap, so its length must not depend on TMPDIR.
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        policy = SpillPolicy(LocalSpillStore(root), max_inline_bytes=cap, preview=preview)
        for log in logs:
            replacement = policy.bound_text_sync(CALL, log.text).encode()
            if len(replacement) > cap:
                raise SystemExit(f"{log.name}: {len(replacement)} bytes is over the cap of {cap}")
            shown = without_colour(replacement.decode())
            scores.append(sum(line in shown for line in log.lines) / len(log.lines))
    return scores


def documented_scores() -> dict[str, float]:
    """Return the percentage that the docs claim for each data set at the checked cap."""
    row = re.compile(rf"^\| `?([\w-]+)`? \|(?=.* {CHECKED_CAP:,} \|).*?\*\*([\d.]+)%\*\*", re.MULTILINE)
    pages = (page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*previews.md")))
    return {name: float(figure) for page in pages for name, figure in row.findall(page)}


def score_questions(scorer: Path, name: str) -> float:
    command = [sys.executable, str(scorer), "--cap", str(CHECKED_CAP), name]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    if not (figure := re.search(r"with intent ([\d.]+)%", output)):
        raise SystemExit(f"{scorer} printed no score with intent for {name}: {output}")
    return float(figure[1])


def check(label_files: list[Path], scorer: Path | None) -> None:
    documented = documented_scores()
    measured = {
        name: score_questions(scorer, name) for name in QUESTION_SETS if scorer and name in documented
    }
    for labels in label_files:
        name = DOC_NAMES.get(labels.parent.name, labels.parent.name)
        if name not in documented:
            raise SystemExit(f"the docs have no score for {name} at {CHECKED_CAP:,} bytes; add its row")
        measured[name] = 100 * statistics.mean(score(load(labels), CHECKED_CAP, "auto"))
    rows = [(name, f"{documented[name]}%", f"{got:.1f}%") for name, got in measured.items()]
    print_table(("data set", "in the docs", "measured"), rows)
    if fallen := [name for name, got in measured.items() if got < documented[name] - TOLERANCE]:
        raise SystemExit(f"more than a point under the figure in the docs: {', '.join(fallen)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", metavar="PROJECT", help="score these projects alone")
    parser.add_argument("--misses", action="store_true", help="list the logs where auto is under 50%%")
    parser.add_argument("--check", action="store_true", help="compare the scores with the docs")
    parser.add_argument("--questions", type=Path, metavar="SCORER", help="with --check, the question scorer")
    options = parser.parse_args()
    if not (label_files := sorted(options.corpus.glob("*/labels.jsonl"))):
        parser.error(f"no logs to score in {options.corpus}/*/labels.jsonl")
    if options.check:
        check(label_files, options.questions)
        return
    rows, misses = [], []
    for labels in label_files:
        logs = [log for log in load(labels) if not options.only or log.project in options.only]
        for cap in CAPS if logs else ():
            plain, auto = score(logs, cap, "head-tail"), score(logs, cap, "auto")
            means = (f"{statistics.mean(scores):.1%}" for scores in (plain, auto))
            rows.append((labels.parent.name, len(logs), cap, *means))
            misses += [
                (log.name, cap, f"{got:.0%}") for log, got in zip(logs, auto, strict=True) if got < 0.5
            ]
    if not rows:
        parser.error("--only names no project of the corpus")
    print_table(("data set", "logs", "cap", "head-tail", "auto"), rows)
    if options.misses:
        print_table(("log", "cap", "auto"), misses)


if __name__ == "__main__":
    main()
