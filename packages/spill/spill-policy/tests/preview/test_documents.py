import argparse
import asyncio.base_events
import html
import inspect
import pydoc_data.topics
import unittest.case

import pytest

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
