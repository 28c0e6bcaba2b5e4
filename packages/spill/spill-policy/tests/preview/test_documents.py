import argparse
import asyncio.base_events
import html
import inspect
import pydoc_data.topics
import re
import unittest.case

import pytest

from dsh.spill_policy.preview import preview_text

SOURCE = inspect.getsource(asyncio.base_events)
SENTENCE = "The survey was a failure, and the error that caused it is the subject of chapter {}.\n"
GUIDE = pydoc_data.topics.topics["specialnames"]

DOCUMENTS = {
    "Python": SOURCE,
    "Python about errors": inspect.getsource(argparse),
    "Python about tests": inspect.getsource(unittest.case),
    "generated Python": "".join(f"def f{n}():\n    raise ValueError('error: {n}')\n" for n in range(999)),
    "C": "".join(
        f'if (rc{n} < 0) {{\n\tperror("fatal error: open");\n\treturn ERROR;\n}}\n' for n in range(999)
    ),
    "minified JavaScript": 'function a(e){if(!e){throw new Error("failed: no input")}return e};' * 999,
    "cat -n": "".join(f"{n:6}\t{line}\n" for n, line in enumerate(SOURCE.splitlines(), 1)),
    "grep -n": "".join(f"src/loop.py:{n}:{line}\n" for n, line in enumerate(SOURCE.splitlines(), 1)),
    "HTML": "<html>\n" + "".join(f"<p>{html.escape(line)}</p>\n" for line in SOURCE.splitlines()),
    "a manual": pydoc_data.topics.topics["compound"],
    "generated prose": "".join(SENTENCE.format(n) for n in range(999)),
    "lines that end with CR": SOURCE.replace("\n", "\r"),
    "a list in source": "names, = (\n" + "".join(f'    "x{n}",\n' for n in range(999)),
    "a guide that quotes an error": f"{GUIDE}```\nerror: no such option\n```\n{GUIDE}",
    "source that quotes an error": f'{SOURCE}EXPECTED = """\nKeyError: no such key\n"""\n{SOURCE}',
    "numbers": "".join(f"{n}\n" for n in range(9999)),
}

SOURCES = ("Python", "Python about errors", "Python about tests", "generated Python", "cat -n")
KINDS = dict.fromkeys((*SOURCES, "lines that end with CR", "source that quotes an error"), "source")
KINDS |= {"grep -n": "listing"} | dict.fromkeys(
    ("HTML", "a manual", "a guide that quotes an error"), "document"
)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_source_markup_and_prose_are_not_taken_for_a_log(name, draw):
    assert draw(DOCUMENTS[name]).kind == KINDS.get(name, "text")


def test_a_program_that_prints_sentences_is_a_log_once_it_fails(preview):
    chatter = "".join(f"Sent the batch to the server and it is stored as number {n}\n" for n in range(999))
    assert "\nOSError: disk full\n" in preview(chatter + "OSError: disk full\n" + chatter)


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        ("'{0}.py' -> 'dir/{0}.py'", "cp: cannot stat 'gone.py': No such file or directory"),
        ("TASK [{0}] ****\nok: [{0}]", 'fatal: [web1]: FAILED! => {"msg": "no route"}'),
        ("INSERT INTO {0} VALUES ('{0}');", "ERROR:  duplicate key value violates unique constraint"),
        ("(pid=7) loaded {0}", "Traceback (most recent call last):"),
        ("The {0} job was started and it is now using the {0} pool", "KeyError: 'eur'"),
    ],
)
def test_output_that_looks_like_source_or_prose_still_shows_its_crash(line, failure, preview):
    names = (str(n).translate(str.maketrans("0123456789", "aeioulmnst")) for n in range(999))
    half = "".join(line.format(name) + "\n" for name in names)
    assert f"\n{failure}\n" in preview(f"{half}{failure}\n{half}")


FILLER = "The parcel service runs on working days and keeps to its timetable. " * 4
TOPICS = ["Rates", "Customs", "Lost parcels", "Returns", "Contact"]


def section(topic):
    fact = ["A claim for a missing crate is refunded within nine days."] * (topic == "Lost parcels")
    return [f"{topic} are explained here for every customer.", *[FILLER] * 9, *fact, *[FILLER] * 9]


def markdown():
    code = "```sh\n# not a heading\n\n## nor this\n```\n\n"
    return "# Shipping\n\n" + "".join(f"## {t}\n\n{code}" + "\n\n".join(section(t)) + "\n\n" for t in TOPICS)


def rest():
    sections = (f"{t}\n{'-' * len(t)}\n\n" + "\n\n".join(section(t)) + "\n\n" for t in TOPICS)
    return "========\nShipping\n========\n\n" + "".join(sections)


def page(between="\n"):
    parts = [
        "<!DOCTYPE html><html><head><title>Post &amp; parcels</title>",
        f"<style>{'.crate{margin:0}' * 500}</style></head><body>",
        "<ul>" + "".join(f'<li><a href="/{n}">Menu entry {n}</a></li>' for n in range(30)) + "</ul>",
        "<h1>Shipping</h1><!-- <h2>Draft</h2> -->",
    ]
    for topic in TOPICS:
        parts += [f'<h2 id="x"><span>{topic}</span></h2>', *(f"<p>{text}</p>" for text in section(topic))]
    parts += [f"<script>{'write(`<h2>Ad</h2>`);' * 300}</script></body></html>"]
    return between.join(parts).replace("missing crate", "<b>missing</b>&nbsp;crate")


def number_lines(text):
    return "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.split("\n"), 1))


FORMS = {
    "clean": str,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "a byte order mark": lambda text: "\ufeff" + text,
    "line numbers": number_lines,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("make", [markdown, rest, page])
def test_each_heading_is_listed_with_its_line_and_the_start_of_its_section(make, form, preview):
    text = FORMS[form](make())
    shown = preview(text)
    headings = re.findall(r"^(\d+) (#+) (.*)", shown, re.MULTILINE)

    assert [heading[1:] for heading in headings] == [("#", "Shipping"), *(("##", topic) for topic in TOPICS)]
    assert all(title in text.split("\n")[int(line) - 1] for line, _, title in headings)
    assert all(f"{topic} are explained here" in shown for topic in TOPICS)
    assert "6 headings" in shown
    assert "more heading" not in shown


def test_headings_that_do_not_fit_are_counted_and_higher_levels_come_first(preview):
    chapters = (f"## Part {n}\n\n" + f"### Detail\n\n{FILLER}\n\n" * 40 for n in range(9))
    shown = preview("".join(chapters))
    assert all(f"## Part {n}\n" in shown for n in range(9))
    assert f"and {369 - len(re.findall(r'(?m)^[0-9]+ #', shown))} more headings]" in shown


def test_past_the_work_limit_the_count_says_at_least_and_a_passage_still_has_its_heading():
    text = f"## Routine\n\n{FILLER * 9}\n\n" * 1000 + "## Pets\n\nAn iguana travels by air.\n\n" + markdown()
    assert "Outline of at least " in preview_text(text)
    assert "## Pets\n\nAn iguana travels by air." in preview_text(text, intent="How does an iguana travel?")


@pytest.mark.parametrize("make", [markdown, rest])
def test_a_matching_passage_is_quoted_under_its_heading(make):
    shown = preview_text(make(), max_bytes=900, intent="When is a missing crate refunded?")
    assert re.search(r"(?ms)^(## )?Lost parcels\n.*refunded within nine days", shown)


@pytest.mark.parametrize("between", ["\n", ""])
def test_a_page_is_shown_as_text_with_true_places(between):
    text = page(between)
    blind = preview_text(text, max_bytes=1500)
    assert 'HTML page "Post & parcels"' in blind
    assert not re.search("margin|<p>|Menu entry|Draft", blind)

    shown = preview_text(text, max_bytes=900, intent="When is a missing crate refunded?")
    found = re.search(r"(?s)## Lost parcels.*\n (byte )?(\d+) [^\n]*a missing crate is refunded", shown)
    rest_of_text = text[int(found[2]) :] if found[1] else "".join(text.split("\n")[int(found[2]) - 1 :])
    assert "nine days" in rest_of_text[:400]


def test_a_page_that_has_only_scripts_keeps_its_long_ends(preview):
    assert len(preview(f"<html><head><script>{'var a = 1; ' * 900}</script></head></html>")) > 1800


@pytest.mark.parametrize("make", [markdown, page])
def test_a_crash_after_a_document_is_shown(make, preview):
    crash = "\nTraceback (most recent call last):\nKeyError: 'eur'\n" + "cleaning up\n" * 300
    assert "KeyError: 'eur'" in preview(make() + crash)


def test_comments_and_a_manual_in_a_docstring_do_not_make_source_a_document(draw):
    commented = "".join(
        f"# Step {n} of the job is done here.\n\ndef step_{n}():\n    pass\n\n" for n in range(300)
    )
    assert draw(commented).kind == "source"
    assert draw(f'"""\n{rest()[:3000]}\n"""\n{SOURCE}').kind == "source"


@pytest.mark.parametrize(
    "failure", ["- ERROR: no route", "```\nFAILED test_a.py::test_b\n```", "    error: no symbol"]
)
def test_a_log_that_looks_like_markdown_shows_its_failure(failure, preview):
    steps = [f"## Step {n}\n\nRunning the checks for package number {n} now\n\n" for n in range(300)]
    steps[150] += failure + "\n\n"
    assert max(failure.split("\n"), key=len) + "\n" in preview("".join(steps), 700)


def test_a_fence_around_a_whole_document_does_not_hide_its_headings(preview):
    assert "Outline of 6 headings" in preview(f"```rst\n{rest()}```\n")


def test_markdown_that_opens_with_tags_is_still_markdown(preview):
    badges = '<p align="center">\n' + '<a href="/ci"><img src="ci.svg"/></a>\n' * 9 + "</p>\n\n"
    assert "Outline of 6 headings" in preview(badges + markdown())


def test_a_document_whose_first_heading_is_late_is_outlined():
    menu = "".join(f"[Page {n}](https://shop.test/{n})\n" for n in range(500))
    text = menu + "".join(f"\n## Part {n}\n\n" + SENTENCE.format(n) * 40 for n in range(9))
    assert "Outline of 9 headings, by line:\n502 ## Part 0\n" in preview_text(text)
