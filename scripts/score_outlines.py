"""Score the outline of source code: how many of a file's classes and functions does a preview name?

    uv run python scripts/score_outlines.py FOLDER ... [--files 40] [--seed 0] [--misses]

It draws files of 20 to 150 KB for each language from the folders, and asks Universal Ctags for their classes
and functions. Every second file gets line numbers, as `cat -n` gives them. The preview has no intent, and
has what an 8,192-byte cap leaves beside a notice. A score is the mean, over files, of the share of names that
stand in the preview as a whole word.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
from pathlib import Path

from benchlib import print_table
from dsh.spill_policy.preview import preview_text

BUDGET = 8192 - 300
LANGUAGES = {
    "Python": (".py",),
    "JavaScript": (".js",),
    "TypeScript": (".ts",),
    "Go": (".go",),
    "Rust": (".rs",),
    "Java": (".java",),
    "C": (".c",),
    "C++": (".cc", ".cpp"),
}
CTAGS_KINDS = {"class", "struct", "interface", "function", "func", "method", "generator"}
# Ctags makes these up for what has no name.
ANONYMOUS = re.compile(r"__anon|Anonymous|anonymous")


def names_in(path: Path) -> set[str]:
    output = subprocess.check_output(
        ["ctags", "--output-format=json", "-f", "-", path], stderr=subprocess.DEVNULL
    )
    kinds = CTAGS_KINDS | ({"member"} if path.suffix == ".py" else set())
    tags = (json.loads(line) for line in output.splitlines())
    names = {tag["name"] for tag in tags if tag.get("kind") in kinds}
    return {name for name in names if re.fullmatch(r"\w+", name) and not ANONYMOUS.match(name)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--files", type=int, default=40, help="how many to draw for each language")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--misses", action="store_true", help="list the files under 90%%")
    options = parser.parse_args()
    paths = sorted(
        path for folder in options.folders for path in folder.resolve().rglob("*") if path.is_file()
    )
    rows = []
    for language, suffixes in LANGUAGES.items():
        found = [
            path for path in paths if path.suffix in suffixes and 20_000 <= path.stat().st_size <= 150_000
        ]
        scores = []
        for number, path in enumerate(
            random.Random(options.seed).sample(found, min(options.files, len(found)))
        ):
            text = path.read_text(encoding="utf-8", errors="replace")
            if number % 2:
                text = "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.split("\n"), 1))
            if names := names_in(path):
                shown = preview_text(text, max_bytes=BUDGET)
                missed = names - set(re.findall(r"\w+", shown))
                scores.append(1 - len(missed) / len(names))
                if options.misses and scores[-1] < 0.9:
                    print(
                        f"{path} {scores[-1]:.0%} of {len(names)}", "[Outline" in shown, *sorted(missed)[:4]
                    )
        if scores:
            rows.append((language, len(scores), f"{statistics.fmean(scores):.1%}"))
    print_table(("language", "files", "named"), rows)


if __name__ == "__main__":
    main()
