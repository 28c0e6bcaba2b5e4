"""The texts that the preview benchmark runs on, each made to a size in bytes."""

import argparse
import base64
import json
import random
from collections.abc import Callable
from pathlib import Path

from benchlib import sample_log

FAILURE = "error: linker command failed"
SENTENCE = "The parcel service runs on working days, and it keeps to the timetable. "


def repeat(line: Callable[[int], str], size: int) -> str:
    lines: list[str] = []
    while size > 0:
        lines.append(line(len(lines)))
        size -= len(lines[-1].encode())
    return "".join(lines)


def copies(text: str, size: int) -> str:
    return text * (size // len(text))


def word(number: int) -> str:
    """Return letters that differ for each number, so that no two lines have one shape."""
    return str(number).translate(str.maketrans("0123456789", "aeioulmnst"))


def failing(text: str) -> str:
    middle = text.find("\n", len(text) // 2) + 1 or len(text) // 2
    return f"{text[:middle]} {FAILURE}\n{text[middle:]}"


def record(number: int) -> str:
    return json.dumps({"id": number, "level": "info", "user": word(number), "took": number % 99 / 128})


LOGS: dict[str, Callable[[int], str]] = {
    "clean log": sample_log,
    "clean log, CJK": lambda size: sample_log(size, "CJK"),
    "log": lambda size: failing(sample_log(size)),
    "build log": lambda size: failing(
        repeat(
            lambda n: (
                f"[{n % 99}%] Building CXX object lib/Kernel/CMakeFiles/{word(n)}.dir/parse_default.cpp.o\n"
            ),
            size,
        )
    ),
    "coloured log": lambda size: failing(
        repeat(
            lambda n: f"\x1b[32m\x1b[1m   Compiling\x1b[0m {word(n)} v0.{n % 40}.1 \x1b[2m(lib)\x1b[0m\n",
            size,
        )
    ),
    "progress bars": lambda size: failing(
        repeat(lambda n: f"\r\x1b[2K{n % 1000 / 10}% [{'#' * (n % 40):40}]" + "\n" * (n % 1000 == 999), size)
    ),
    "error words in names": lambda size: failing(
        repeat(lambda n: f"tests/test_errors.py::test_{word(n)}_fails_with_exception PASSED\n", size)
    ),
    "one error, repeated": lambda size: failing(
        repeat(lambda n: f"12:00:{n % 60:02} ERROR request {n} failed: connection refused\n", size)
    ),
    "warnings, all different": lambda size: failing(
        repeat(lambda n: f"src/{word(n)}.c:{n % 900}:5: warning: unused variable '{word(n * 7)}'\n", size)
    ),
    "short lines": lambda size: failing(repeat(lambda n: f"ok {n}\n", size)),
    "one line": lambda size: failing(sample_log(size).replace("\n", " ")),
}
OTHERS: dict[str, Callable[[int], str]] = {
    "JSON Lines": lambda size: repeat(lambda n: record(n) + "\n", size),
    "JSON": lambda size: "[" + repeat(lambda n: record(n) + ",", size) + "null]",
    "JSON of numbers": lambda size: "[" + repeat(lambda n: f"{n % 97},", size) + "0]",
    "CSV": lambda size: (
        "id,name,note\n" + repeat(lambda n: f'{n},{word(n)},"seen, and filed under {n % 97}"\n', size)
    ),
    "diff": lambda size: repeat(
        lambda n: (
            f"--- a/{n}.py\n+++ b/{n}.py\n@@ -1,20 +1,20 @@\n"
            + "-value = old(first)\n+value = new(first)\n" * 20
        ),
        size,
    ),
    "Python repr": lambda size: (
        "[" + repeat(lambda n: f"{{'id': {n}, 'name': '{word(n)}'}}, ", size) + "None]"
    ),
    "boxed table": lambda size: (
        "| id       | name     |\n|----------|----------|\n"
        + repeat(lambda n: f"| {n:<8} | {word(n):<8} |\n", size)
    ),
    "source code": lambda size: copies(Path(argparse.__file__).read_text(encoding="utf-8"), size),
    "Markdown": lambda size: repeat(lambda n: f"## Topic {word(n)}\n\n{SENTENCE * 5}\n\n", size),
    "HTML": lambda size: (
        "<html>" + repeat(lambda n: f"<h2>{word(n)}</h2><p><b>Note.</b> {SENTENCE * 3}</p>", size)
    ),
    "prose": lambda size: repeat(lambda n: f"{SENTENCE * 4}So says {word(n)}.\n", size),
    "file listing": lambda size: repeat(
        lambda n: f"./src/{word(n // 900)}/{word(n // 30)}/{word(n)}.py\n", size
    ),
    "search hits": lambda size: repeat(
        lambda n: f"src/{word(n // 30)}.py:{n % 30 + 1}:    retry({word(n)})\n", size
    ),
    "YAML": lambda size: "items:\n" + repeat(lambda n: f"  - name: {word(n)}\n    size: {n}\n", size),
    "XML": lambda size: (
        "<items>" + repeat(lambda n: f'<item id="{n}"><name>{word(n)}</name></item>', size) + "</items>"
    ),
    "base64": lambda size: base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode(),
}
# Inputs that make a simple reader slow.
AWKWARD: dict[str, Callable[[int], str]] = {
    "a diff, then blank lines": lambda size: "diff --git a/x b/x\n--- a/x\n+++ b/x\n" + "\n" * size,
    "deeply nested JSON": lambda size: "[" + copies("[" * 50 + "1" + "]" * 50 + ",", size) + "1]",
    "JSON that never closes": lambda size: copies('{"a":[', size),
    "JSON with no two keys alike": lambda size: (
        "[" + repeat(lambda n: f'{{"{word(n)}":{{"k{n}":1}}}},', size) + "1]"
    ),
    "tiny functions": lambda size: repeat(lambda n: f"def {word(n)}(x):\n    raise x\n", size),
    "calls that never close": lambda size: "int f(int a) {\n}\n" + copies("int g(a,\n", size),
    "tags that never close": lambda size: "<html>" + copies("<div><a ", size),
    "headings alone": lambda size: copies("# a\n", size),
    "one-letter paths": lambda size: repeat(lambda n: "/".join(word(n)) + ".c\n", size),
    "one-letter cells": lambda size: "a,b\n" + copies("1,x\n", size),
    "one-letter lines": lambda size: copies("e\n", size),
    "errors, all different": lambda size: repeat(lambda n: f"error: {word(n)}\n", size),
}
