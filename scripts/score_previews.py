"""Score the previews on failed CI logs: how many of the lines that explain each failure are shown?

    uv run python scripts/score_previews.py CORPUS [--only PROJECT ...] [--misses]

CORPUS holds one folder for each data set. Each has a `labels.jsonl`, whose records give an `id`, a
`project` and the labelled `lines`, and for each record an `<id>.log.gz`.

Every log goes through `SpillPolicy` with a real `LocalSpillStore`, so the notice and the gap markers
count against the cap. A labelled line counts if it stands whole in the replacement, escape codes aside.
A score is the mean, over logs, of the share of lines that count.
"""

import argparse
import gzip
import json
import statistics
import tempfile
from pathlib import Path
from typing import Literal, NamedTuple

from benchlib import print_table
from dsh.spill import CallId, SessionId
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_policy.text import decode, strip_escapes

CAPS = (2048, 4096, 8192)
CALL = ToolCall(session_id=SessionId("score"), tool_name="bash", call_id=CallId("1"))


class Log(NamedTuple):
    name: str
    project: str
    text: str
    lines: list[str]


def load(labels: Path) -> list[Log]:
    logs = []
    for line in labels.read_bytes().splitlines():
        row = json.loads(line)
        data = gzip.decompress(labels.with_name(f"{row['id']}.log.gz").read_bytes())
        logs.append(Log(row["id"], row["project"], data.decode(errors="replace"), row["lines"]))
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
            shown = decode(strip_escapes(replacement))
            scores.append(sum(line in shown for line in log.lines) / len(log.lines))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", metavar="PROJECT", help="score these projects alone")
    parser.add_argument("--misses", action="store_true", help="list the logs where auto is under 50%%")
    options = parser.parse_args()
    rows, misses = [], []
    for labels in sorted(options.corpus.glob("*/labels.jsonl")):
        logs = [log for log in load(labels) if not options.only or log.project in options.only]
        for cap in CAPS if logs else ():
            plain, auto = score(logs, cap, "head-tail"), score(logs, cap, "auto")
            means = (f"{statistics.mean(scores):.1%}" for scores in (plain, auto))
            rows.append((labels.parent.name, len(logs), cap, *means))
            misses += [
                (log.name, cap, f"{got:.0%}") for log, got in zip(logs, auto, strict=True) if got < 0.5
            ]
    if not rows:
        parser.error(f"no logs to score in {options.corpus}/*/labels.jsonl")
    print_table(("data set", "logs", "cap", "head-tail", "auto"), rows)
    if options.misses:
        print_table(("log", "cap", "auto"), misses)


if __name__ == "__main__":
    main()
