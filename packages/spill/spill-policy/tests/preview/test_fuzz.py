"""Damages real outputs at random. In any kind, the cap holds, nothing raises, and quotes are true.

It runs a few seeded cases. With `FUZZ_SECONDS=3600`, it runs new ones for that long.
"""

import io
import os
import re
import time
from bisect import bisect_right
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from dsh.spill_policy.preview import find_passages
from dsh.spill_policy.preview._content import FileContent
from dsh.spill_policy.preview._engine import prepare
from dsh.spill_policy.preview._layout import Layout
from dsh.spill_policy.preview._relevance import Intent
from dsh.spill_policy.text import decode, strip_escapes

# ruff: noqa: B023
SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
SAMPLES = {path.name: path.read_bytes() for path in sorted((Path(__file__).parent / "fixtures").iterdir())}
SCRAPS = [
    *(
        scrap.encode()
        for scrap in [
            "\n",
            "\r",
            "\t",
            "\x00",
            "\x08",
            "\x1b",
            "\x1b[31m",
            "\x1b[2K",
            "\x1b[3A",
            "\ufeff",
            "\xa0",
            "é",
            "漢",
            "😀",
        ]
    ),
    *(bytes([mark]) for mark in b" \"'\\,;:|{}[]()<>&#-"),
    *(rb"\"", rb"\n", rb"\u00f6", rb"\ud800", b"</", b"<!--", b"<script>", b"## ", b"---", b"```", b"/*"),
    *(b"\n\n", b"\r\n", b"    ", b"\xff", b"\xe2\x80", b'"""', b"null", b"1e999", b"9" * 5000, b"x" * 900),
    *(b"\nerror: no\n", b"\ndef f():\n", b"\n@@ -1 +1 @@\n", b"[" * 300, b"<a>" * 300, b"a/" * 300),
]
MARKER = re.compile(r"\[\.\.\. (?:bytes (\d+)-(\d+), in )?lines? (\d+)(?:-(\d+))? \.\.\.\](?: \([^\n]*\))?\n")


@st.composite
def damaged(draw):
    data = SAMPLES[draw(st.sampled_from(list(SAMPLES)))]
    for change in draw(st.lists(st.integers(0, 11), max_size=5)):
        at = len(data) * draw(st.integers(0, 1000)) // 1000
        scrap, size = draw(st.sampled_from(SCRAPS)), draw(st.integers(1, 3000))
        line = data.rfind(b"\n", 0, at) + 1
        data = [
            lambda: data[:at] + scrap + data[at:],
            lambda: data[:line] + scrap + data[line:],
            lambda: data[:at] + data[at + size :],
            lambda: data[:at],
            lambda: data[line:],
            lambda: data[:line] + data[line : data.find(b"\n", at + size) + 1] * 40 + data[line:],
            lambda: data.replace(data[at : at + 1] or b" ", scrap[:8], size),
            lambda: data.replace(b"\n", draw(st.sampled_from([b"\r\n", b"\r", b" ", b"\n\n", b"\\n"]))),
            lambda: b"".join(b"%6d\t%s\n" % each for each in enumerate(data.split(b"\n"), size)),
            lambda: b"Result:\n```\n" + data + b"\n```\n",
            lambda: data[:line] + SAMPLES[draw(st.sampled_from(list(SAMPLES)))][:size] + data[line:],
            lambda: data * (1 + size // 300),
        ][change]()[:700_000]
    return data.replace(b"[... ", b"")


def is_within(shown, stored):
    """Tell whether a text is another with parts left out, as a terminal leaves out codes and redraws."""
    letters = iter(stored)
    return all(letter in letters for letter in shown)


def check_quotes(data, text, kind):
    starts = [0, *(match.end() for match in re.finditer(b"\n", data)), len(data)]
    gaps, at, offset = [*MARKER.finditer(text), None], 0, 0
    for gap in gaps if text else ():
        start = end = len(data)
        if gap:
            first, last = int(gap[3]), int(gap[4] or gap[3])
            start, end = (int(gap[1]), int(gap[2]) + 1) if gap[1] else (starts[first - 1], starts[last])
            assert offset <= start < end <= len(data)
            assert (bisect_right(starts, start), bisect_right(starts, end - 1)) == (first, last)
        shown, stored = text[at : gap and gap.start()], data[offset:start]
        if len(gaps) == 1 and not shown:
            return
        if kind == "log" or b"\x1b" in stored or b"\r" in stored:
            # A byte that is not UTF-8 shows as an escape, and one dropped beside it can change that.
            whole = re.sub(r"\\x[89a-f][0-9a-f]|[^ -~]", "", shown)
            assert is_within(whole, decode(stored))
            assert b"\r" in stored or abs(shown.count("\n") - stored.count(b"\n")) <= 1
        else:
            assert shown.removesuffix("\n") == decode(strip_escapes(stored)).removesuffix("\n")
        at, offset = gap and gap.end(), end


@settings(
    max_examples=150,
    derandomize=not SECONDS,
    database=None,
    phases=[Phase.generate],  # Shrinking inputs this large takes minutes.
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    data=damaged(),
    budget=st.integers(1, 9000),
    place=st.none() | st.integers(0, 1000),
    share=st.floats(0.2, 1),
)
def check(data, budget, place, share):
    question = "" if place is None else decode(data[len(data) * place // 1000 :][:40])
    draft = prepare(FileContent(io.BytesIO(data)), "auto", budget, intent=Intent(task=question))
    for most in (budget, int(budget * share)):
        assert len(draft(most).text.encode()) <= most
        with mock.patch.object(Layout, "_note_text", return_value=b""):
            quotes = draft(most)
        check_quotes(data, quotes.text, quotes.kind)
    if question:
        assert len(find_passages(io.BytesIO(data), question, max_bytes=budget).text.encode()) <= budget


@pytest.mark.filterwarnings("ignore:Generating overly large repr")
@pytest.mark.timeout(SECONDS + 600)
def test_damaged_output_keeps_the_cap_and_is_quoted_truly():
    stop = time.monotonic() + SECONDS
    # The engine would fall back to head-tail, and only log why.
    with mock.patch(
        "dsh.spill_policy.preview._engine.logger.warning", side_effect=AssertionError("a kind raised")
    ):
        check()
        while time.monotonic() < stop:
            check()
