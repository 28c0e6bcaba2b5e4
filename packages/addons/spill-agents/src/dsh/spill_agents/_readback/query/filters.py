"""Runs a jq filter on JSON text, and keeps going past a value on which it fails."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import jq

from dsh.spill_agents._readback import wording

# The filter goes inside brackets, where `import` and `include` are syntax errors. `modulemeta` would load
# a module too. Results cross as text, since Python's side of the binding rounds large integers, and an
# error as a list, so that the next value is still run.
_PROGRAM = """\
def modulemeta: error({no_modules}); def input: error({no_inputs}); def inputs: input;
def halt_error: error; def halt_error(status): error;
try ((
{filter}
) | tojson) catch [tostring[:2000]]"""
_RECORD = r'\{[ \t]*(?:".*)?\}[ \t\r]*(?=\n|\Z)'
_LINES_AT_ONCE = re.compile(r"(?s:.{1,65536}).*\n?")
_VALUES_AT_ONCE = 500


class Filter:
    """A compiled filter, and the first of its failures. Raises `ValueError` if it does not compile."""

    def __init__(self, source: str, *, slurp: bool) -> None:
        texts = {"no_modules": json.dumps(wording.NO_MODULES), "no_inputs": json.dumps(wording.NO_INPUTS)}
        self._program = jq.compile(_PROGRAM.format(filter=source, **texts))
        self._parser = jq.compile("empty")
        self._slurp = slurp
        self.failure: dict[str, Any] = {}

    def on_json(self, text: str, number: int = 0) -> Iterator[str]:
        """Run on each value in `text`. A failure is put down to line or row `number`, if there is one."""
        try:
            for result in self._program.input_text(text, slurp=self._slurp):
                if isinstance(result, str):
                    yield result
                else:
                    self._fail("run", result[0], number)
        except ValueError as error:
            self._fail("parse", str(error), number)

    def on_json_lines(self, text: str) -> Iterator[str]:
        """Run on each line that is JSON, and skip the others."""
        if self._slurp:
            yield from self.on_json(text)
            if self.failure.get("stage") == "parse":
                self.failure = {}
                numbered = enumerate(text.split("\n"), 1)
                yield from self.on_json(
                    "\n".join(line for number, line in numbered if self.parses(line, number))
                )
            return
        number = 1
        for batch in _LINES_AT_ONCE.finditer(text):
            lines = batch[0].removesuffix("\n").split("\n")
            yield from self._on_batch(lines, number, at_once=only_records(batch[0]))
            number += len(lines)

    def on_values(self, values: Iterable[str]) -> Iterator[str]:
        """Run on values that are each JSON text."""
        if self._slurp:
            yield from self.on_json("\n".join(values))
            return
        number, values = 1, iter(values)
        while batch := list(islice(values, _VALUES_AT_ONCE)):
            yield from self._on_batch(batch, number, at_once=len(batch) > 1)
            number += len(batch)

    def parses(self, text: str, number: int = 0) -> bool:
        """Tell whether `text` is JSON. If it is not, and has a `number`, count that as a failure."""
        try:
            self._parser.input_text(text).all()
        except ValueError as error:
            if number:
                self._fail("parse", str(error), number)
            return False
        return True

    def _on_batch(self, values: list[str], first: int, *, at_once: bool) -> Iterator[str]:
        """Run on the values at once, which is faster, and if any fails, go on one at a time."""
        done = 0
        if at_once:
            with suppress(ValueError):
                for result in self._program.input_text("\n".join(values)):
                    if not isinstance(result, str):
                        break
                    done += 1
                    yield result
                else:
                    return
        results = (
            result for number, value in enumerate(values, first) for result in self.on_json(value, number)
        )
        yield from islice(results, done, None)

    def _fail(self, stage: str, message: str, number: int) -> None:
        """Count a failure, and keep the first. The filter's own comes before a line that is not JSON."""
        count = self.failure.get("count", 0) + 1
        if not self.failure or (stage, self.failure["stage"]) == ("run", "parse"):
            self.failure = {"stage": stage, "message": message[:2000], "number": number}
        self.failure["count"] = count


def count_records(text: str) -> int:
    """Return how many lines look like a whole JSON object."""
    return bool(re.match(_RECORD, text)) + sum(1 for _ in re.finditer(rf"\n{_RECORD}", text))


def only_records(text: str) -> bool:
    return bool(re.match(_RECORD, text)) and not re.search(r"\n[^{\r\n]", text)
