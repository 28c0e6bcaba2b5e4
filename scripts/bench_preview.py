"""What a preview costs, beside `json.loads` of a 10 MB array of small records.

    uv run --group peers python scripts/bench_preview.py [--memory] [--only WORD]

Each text goes through `preview_text` at the default cap, with an intent of one sentence and with none. The
yardstick and the previews run in turns, and the least processor time of each is compared. A log must show
the failure in its middle, or the run stops. `--memory` measures instead what Python allocates beyond the text
at 100 MB, by tracemalloc, which takes ten minutes or more.
"""

import argparse
import json
import random
import re
import time
import tracemalloc
from collections.abc import Callable, Mapping
from pathlib import Path

from bench_texts import AWKWARD, FAILURE, LOGS, OTHERS, record, repeat
from benchlib import MIB, print_machine, print_table
from dsh.spill_policy.preview import Reading, find_passages, preview_text
from dsh.spill_policy.preview._content import TextContent
from dsh.spill_policy.preview._relevance import Intent, rank

MB = 1_000_000
CAP = 16_384
INTENT = "Why does the upload of invoice 48213 time out in parse_header when the ledger is locked?"


def least_seconds(actions: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            start = time.process_time()
            action()
            times[name].append(time.process_time() - start)
    return {name: min(values) for name, values in times.items()}


def peak_mib(text: str) -> float:
    tracemalloc.start()
    try:
        preview_text(text, max_bytes=CAP, intent=INTENT)
        return tracemalloc.get_traced_memory()[1] / MIB
    finally:
        tracemalloc.stop()


def kind_row(name: str, text: str, yardstick: str) -> list[str]:
    if FAILURE in text and FAILURE not in preview_text(text, max_bytes=CAP, intent=INTENT):
        raise SystemExit(f"the preview of {name} misses the failure")
    seconds = least_seconds(
        {
            "loads": lambda: json.loads(yardstick),
            "blind": lambda: preview_text(text, max_bytes=CAP),
            "intent": lambda: preview_text(text, max_bytes=CAP, intent=INTENT),
        }
    )
    ratios = [f"{seconds[each] / seconds['loads']:.2f}" for each in ("blind", "intent")]
    return [name, f"{seconds['intent'] * 1000:.0f}", *ratios, "1" if name in LOGS else "3"]


def awkward_row(name: str) -> list[str]:
    """Work limits make large texts cheaper for each megabyte, so the small sizes are the test."""
    costs = []
    for size in (250_000, MB, 4 * MB):
        text = AWKWARD[name](size)
        seconds = least_seconds({name: lambda: preview_text(text, max_bytes=CAP)}, 2)  # noqa: B023
        costs.append(f"{seconds[name] * MB / size:.3f}")
    return [name, *costs]


def ranking_rows() -> list[list[str]]:
    """Rank 100 KB of prose and of code for one question, from the raw text to the best passages.

    `find_passages` also works out the kind, finds the functions, and lays the answer out.
    """
    import bm25s
    from rank_bm25 import BM25Okapi

    docs = "".join(page.read_text(encoding="utf-8") for page in sorted(Path("docs").glob("[a-r]*.md")))
    code = Path(argparse.__file__).read_text(encoding="utf-8")
    rows = []
    for name, text, question in (
        ("prose", docs[:100_000], "How long does the local store keep an artifact before it is removed?"),
        ("source code", code[:100_000], "Why does parse_known_args exit when a required option is missing?"),
    ):

        def passages(text: str = text) -> list[str]:
            return [text[start : start + 400] for start in range(0, len(text), 400)]

        def with_rank_bm25(question: str = question) -> object:
            index = BM25Okapi([re.findall(r"\w+", passage.lower()) for passage in passages()])
            return index.get_scores(re.findall(r"\w+", question.lower())).argsort()

        def with_bm25s(question: str = question) -> object:
            index = bm25s.BM25()
            index.index(bm25s.tokenize(passages(), show_progress=False), show_progress=False)
            return index.retrieve(bm25s.tokenize(question, show_progress=False), k=10, show_progress=False)

        def whole(text: str = text, question: str = question) -> object:
            return find_passages(text, question)

        def ranking(text: str = text, question: str = question) -> object:
            return rank(Reading(TextContent(text)), Intent(task=question), 4096)

        seconds = least_seconds(
            {"rank": ranking, "rank_bm25": with_rank_bm25, "bm25s": with_bm25s, "find": whole}, 15
        )
        rows.append([name, *(f"{each * 1000:.1f}" for each in seconds.values())])
    return rows


def long_intent_ratio() -> float:
    words = re.findall(r"\w+", Path(argparse.__file__).read_text(encoding="utf-8"))
    intent, text = " ".join(random.Random(0).choices(words, k=MB // 4))[:MB], LOGS["log"](MB)
    short = intent[:5000] + intent[-5000:]
    seconds = least_seconds(
        {
            "1 MB": lambda: preview_text(text, intent=intent),
            "10 KB": lambda: preview_text(text, intent=short),
        },
        7,
    )
    return seconds["1 MB"] / seconds["10 KB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--only", default="", metavar="WORD", help="the rows whose name holds this")
    options = parser.parse_args()
    print_machine()
    texts = {name: make for name, make in {**LOGS, **OTHERS}.items() if options.only in name}
    if options.memory:
        peaks = ([name, f"{peak_mib(make(100 * MB)):.1f}"] for name, make in texts.items())
        print_table(("100 MB of", "MiB (target 32)"), peaks)
        return
    yardstick = "[" + repeat(lambda n: record(n) + ",", 10 * MB) + "null]"
    print_table(
        ("10 MB of", "with intent (ms)", "no intent", "with intent", "target"),
        (kind_row(name, make(10 * MB), yardstick) for name, make in texts.items()),
    )
    print_table(
        ("seconds a MB (target 0.2)", "250 KB", "1 MB", "4 MB"),
        (awkward_row(name) for name in AWKWARD if options.only in name),
    )
    if options.only in "ranking":
        header = ("ranking 100 KB (ms)", "ours", "rank_bm25", "bm25s", "all of find_passages")
        print_table(header, ranking_rows())
        print(f"\nA 1 MB intent takes {long_intent_ratio():.2f} times as long as a 10 KB one.")


if __name__ == "__main__":
    main()
