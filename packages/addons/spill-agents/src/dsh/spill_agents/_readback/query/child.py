"""The process that runs one jq filter. It is a script, never imported.

Standard input holds a line of JSON with the request, and then the document. Standard output gets the
part of the result that was asked for. A failure is a line of JSON on standard error.
"""

import json
import os
import re
import runpy
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

# The filter goes inside brackets, where `import` and `include` are syntax errors. `modulemeta` would load
# a module too. Results cross as text, since Python's side of the binding rounds large integers, and an
# error as a list, so that the next value is still run.
_PROGRAM = """\
def modulemeta: error({no_modules}); def input: error({no_inputs}); def inputs: input;
def halt_error: error; def halt_error(status): error;
try ((
{filter}
) | tojson) catch [tostring[:2000]]"""
_RECORD = r"\{.*\}[ \t\r]*(?=\n|\Z)"
_BATCH = re.compile(r"(?s:.{1,65536}).*\n?")
# Half of a pair, as JavaScript leaves when it cuts an emoji. jq refuses the whole document for it.
_HALF = r"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])"


class Run:
    """A filter's results on a document, and what failed on the way."""

    def __init__(self, jq: Any, program: Any, slurp: bool) -> None:
        self._jq, self._program, self._slurp = jq, program, slurp
        self.failure: dict[str, Any] = {}

    @cached_property
    def _parser(self) -> Any:
        return self._jq.compile("empty")

    def results(self, document: str) -> Iterator[str]:
        if self._slurp:
            yield from self._on(document, 0)
            if self.failure.get("stage") == "parse" and _has_records(document):
                self.failure = {}
                lines = enumerate(document.split("\n"), 1)
                yield from self._on(
                    "\n".join(line for number, line in lines if self._parses(line, number)), 0
                )
        # A document that is spread over lines can hold one that looks like a record.
        elif _has_records(document) and (_only_records(document) or not self._parses(document)):
            number = 1
            for batch in _BATCH.finditer(document):
                yield from self._on_lines(batch[0], number)
                number += batch[0].count("\n")
        else:
            yield from self._on(document, 0)

    def _on_lines(self, batch: str, first: int) -> Iterator[str]:
        """Run on the lines at once, which is faster, and if any fails, go on a line at a time."""
        done = 0
        if _only_records(batch):
            with suppress(ValueError):
                for result in self._program.input_text(batch):
                    if not isinstance(result, str):
                        break
                    done += 1
                    yield result
                else:
                    return
        lines = enumerate(batch.split("\n"), first)
        yield from islice((result for number, line in lines for result in self._on(line, number)), done, None)

    def _on(self, text: str, line: int) -> Iterator[str]:
        try:
            for result in self._program.input_text(text, slurp=self._slurp):
                if isinstance(result, str):
                    yield result
                else:
                    self._fail("run", result[0], line)
        except ValueError as error:
            self._fail("parse", str(error), line)

    def _parses(self, text: str, line: int = 0) -> bool:
        try:
            self._parser.input_text(text).all()
        except ValueError as error:
            if line:
                self._fail("parse", str(error), line)
            return False
        return True

    def _fail(self, stage: str, message: str, line: int) -> None:
        """Count a failure, and keep the first. The filter's own comes before a line that is not JSON."""
        count = self.failure.get("count", 0) + 1
        if not self.failure or (stage, self.failure["stage"]) == ("run", "parse"):
            self.failure = {"stage": stage, "message": message[:2000], "line": line}
        self.failure["count"] = count


def _has_records(text: str) -> bool:
    """Tell whether there are several lines, and one looks like a whole object."""
    return bool(re.match(rf"{_RECORD}\s+\S", text) or re.search(rf"\n{_RECORD}", text))


def _only_records(text: str) -> bool:
    return bool(re.match(_RECORD, text)) and not re.search(r"\n[^{\r\n]", text)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    sys.path.append(request["jq_folder"])
    import jq

    posix = runpy.run_path(os.path.join(os.path.dirname(__file__), "_posix.py"))
    posix["confine"](request["seconds"], request["memory"])
    texts = {name: json.dumps(request[name]) for name in ("no_modules", "no_inputs")}
    try:
        run = Run(jq, jq.compile(_PROGRAM.format(filter=request["filter"], **texts)), request["slurp"])
    except ValueError as error:
        failure = {"stage": "compile", "message": str(error)[:2000]}
    else:
        results = run.results(_document(request["escape"]))
        _write(results, request["start"], request["length"])
        failure = run.failure
    sys.stdout.flush()
    print(json.dumps(failure), file=sys.stderr, flush=True)
    # Freeing a large document takes seconds.
    os._exit(request["failed"] if failure else 0)


def _document(escape: str) -> str:
    text = re.sub(escape.encode(), b"", sys.stdin.buffer.read()).decode(errors="replace")
    if re.search(_HALF, text):
        text = re.sub(rf"(\\\\)|{_HALF}", lambda match: match[1] or "\ufffd", text)
    return text.removeprefix("\ufeff")


def _write(results: Iterable[str], skip: int, length: int) -> None:
    for result in results:
        line = result.encode() + b"\n"
        length -= sys.stdout.buffer.write(line[skip : skip + length])
        skip = max(skip - len(line), 0)
        if length == 0:
            return


if __name__ == "__main__":
    main()
