"""The process that runs one query, under limits on its time and memory.

Standard input holds a line of JSON with the request, and then the artifact. Standard output gets the part of
the result that was asked for. The last line of standard error is a report, in JSON.

The text is read in the first way that fits: as JSON or JSON Lines, as whatever a preview calls a table or
JSON, as YAML, or as lines. The readers after the first are imported only if they are needed.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import StringIO
from typing import Any

from dsh.spill_agents._readback import _os, wording
from dsh.spill_agents._readback.query.filters import Filter, count_records, only_records
from dsh.spill_agents._readback.query.pitfalls import pitfalls

# Half of a pair, as JavaScript leaves when it cuts an emoji. jq refuses the whole document for it.
_HALF = r"\\u[dD][89abAB]..(?!\\u[dD][c-fC-F])"
# An object or an array, and not the `[INFO]`, `[2/9]` or `[12:00:01]` that starts a log.
_JSON_START = re.compile(
    r"""\s*+(?>\[\s*+)*+(?:\{\s*+(?:["}]|\Z)|(?<=[\[\s])(?:"|(?:-?[0-9.eE+]++|true|false|null)\s*+,))"""
)
_TABBED_ROW = re.compile(r"[^\s{\[][^\t\n]*+\t")


class Query:
    """One request, and the state of its answer."""

    def __init__(self, request: dict[str, Any], jq_filter: Filter) -> None:
        self._request, self._filter = request, jq_filter
        self.reading: dict[str, Any] = {}
        """How the text was read, unless as JSON."""
        self.output = b""

    def answer(self, text: str) -> None:
        is_lines = "\n" in text.strip()
        if is_lines and only_records(text):
            self._take(self._filter.on_json_lines(text))
            return
        starts_like_json = bool(_JSON_START.match(text))
        records = count_records(text) if is_lines else 0
        # jq would take a table of numbers or quoted cells, with tabs between them, for a series of values.
        if _TABBED_ROW.match(text) and self._as_records(text):
            return
        # A large document is parsed only once, by the filter itself.
        if (starts_like_json and not records) or self._filter.parses(text):
            self._take(self._filter.on_json(text))
            if self._filter.failure.get("stage") != "parse":
                return
        mostly_records = records > 1 and 2 * records >= text.count("\n")
        if not mostly_records and self._as_records(text):
            return
        if records:
            self._take(self._filter.on_json_lines(text))
            # A filter that fails on every record may be meant for a log that only happens to hold some JSON.
            if mostly_records or self.output or self._filter.failure.get("stage") != "run":
                return
        if not starts_like_json and not self._as_yaml(text):
            self._as_lines(text)

    def _as_records(self, text: str) -> bool:
        with _importing():
            from dsh.spill_policy.preview import read_records

            records = read_records(text)
            values = list(records.values) if records else []
        if records:
            self._take_values(records.reading, "record", values)
            if len(values) > 1:
                self.reading["warning"] = pitfalls(values, self._request["filter"])
        return records is not None

    def _as_yaml(self, text: str) -> bool:
        with _importing():
            from dsh.spill_agents._readback.query.yaml_reader import read_yaml

            documents = read_yaml(text)
        if documents is not None:
            self._take_values("YAML", "document", documents)
        return documents is not None

    def _as_lines(self, text: str) -> None:
        lines = (line.rstrip("\r\n") for line in StringIO(text, newline="\n"))
        self._take_values(wording.PLAIN_LINES, "line", map(json.encoder.encode_basestring, lines))

    def _take_values(self, name: str, unit: str, values: Iterable[str]) -> None:
        single = isinstance(values, list) and len(values) == 1
        self.reading = {"name": name, "unit": "" if single else unit}
        self._take(self._filter.on_json(next(iter(values))) if single else self._filter.on_values(values))

    def _take(self, results: Iterable[str]) -> None:
        """Run the filter as far as the request needs, in place of any earlier run."""
        self._filter.failure = {}
        skip, length, output = self._request["start"], self._request["length"], bytearray()
        for result in results:
            line = result.encode() + b"\n"
            output += line[skip : skip + length - len(output)]
            skip = max(skip - len(line), 0)
            if len(output) == length:
                break
        self.output = bytes(output)


@contextmanager
def _importing() -> Iterator[None]:
    """Let a reader load its modules. No filter runs meanwhile."""
    _os.allow_files(True)
    try:
        yield
    finally:
        _os.allow_files(False)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    os.environ.clear()
    _os.limit_this_process(request["seconds"], request["memory"])
    _os.allow_files(False)
    try:
        jq_filter = Filter(request["filter"], slurp=request["slurp"])
    except ValueError as error:
        report = {"failure": {"stage": "compile", "message": str(error)[:2000]}}
    else:
        query = Query(request, jq_filter)
        try:
            query.answer(_text(request["escape"]))
        except OverflowError as error:
            jq_filter.failure = {"stage": "read", "message": str(error)}
        sys.stdout.buffer.write(query.output)
        report = {"failure": jq_filter.failure, "reading": query.reading}
    sys.stdout.flush()
    print("\n" + json.dumps(report), file=sys.stderr, flush=True)
    # Freeing a large document takes seconds.
    os._exit(0)


def _text(escape: str) -> str:
    text = re.sub(escape.encode(), b"", sys.stdin.buffer.read()).decode(errors="replace")
    if re.search(_HALF, text):
        text = re.sub(rf"(\\\\)|{_HALF}", lambda match: match[1] or "\ufffd", text)
    return text.removeprefix("\ufeff")
