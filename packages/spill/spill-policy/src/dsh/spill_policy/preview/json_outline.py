"""JSON and JSON Lines: an outline from which the model can write a query at once."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from dsh.spill_policy.preview import frame, phrases
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._draft import Preview
from dsh.spill_policy.preview.json_failures import failed_records, failures_in_strings
from dsh.spill_policy.preview.json_reader import read_document
from dsh.spill_policy.preview.json_shape import DECODER, MAX_VALUES, TYPE_NAMES, Shape, is_cut, spell
from dsh.spill_policy.preview.rows import MAX_RECORD, rows, whole_rows

MAX_DOCUMENT = 32 * 2**20
_ALL_RECORDS = 2 * 2**20  # larger JSON Lines are sampled
_SAMPLES = 32
_SAMPLE_BYTES = 4096
_EXAMPLE_BYTES = 48
_KEY_BYTES = 200
_LONG_STRING = 300
_ENDS = 600  # JSON says little at its ends that the outline does not
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class _Entry(NamedTuple):
    rank: int
    """Lower ranks are the last to be left out."""
    text: str
    example: str
    """What follows `text` when there is room."""


@dataclass(frozen=True)
class JsonDraft:
    content: Content
    title: str
    entries: list[_Entry]
    sample: str
    failures: list[str]
    failed: int = 0
    """How many records were found to be failures."""

    def __call__(self, budget: int) -> Preview:
        left = frame.room(self.content, budget) - frame.MIN_ENDS - frame.size(self.title) - 1
        left -= len(phrases.more(len(self.entries), "path")) + 1
        left -= len(phrases.json_more_failures(self.failed)) + 1 if self.failed > 1 else 0
        failures: list[str] = []
        share = left // 3
        for failure in self.failures:
            if share > (frame.size(failure) if failures else frame.MIN_ENDS):
                failures.append(frame.shorten(failure, share - 1))
                share -= frame.size(failures[-1]) + 1
                left -= frame.size(failures[-1]) + 1
        if failures and self.failed > len(failures):
            failures.append(phrases.json_more_failures(self.failed - len(failures)))

        reserved = min(frame.size(self.sample) + 1, left // 4)
        order = sorted(range(len(self.entries)), key=lambda index: self.entries[index].rank)
        lines: dict[int, str] = {}
        for index in order:
            if (cost := frame.size(self.entries[index].text) + 1) > left - reserved:
                break
            lines[index], left = self.entries[index].text, left - cost
        sample = [frame.shorten(self.sample, left - 1)] if self.sample and left > _EXAMPLE_BYTES else []
        left -= sum(frame.size(line) + 1 for line in sample)
        for index in lines:
            if (cost := frame.size(self.entries[index].example)) <= left:
                lines[index], left = lines[index] + self.entries[index].example, left - cost

        summary = [self.title, *(lines[index] for index in sorted(lines))]
        if unlisted := len(self.entries) - len(lines):
            summary.append(phrases.more(unlisted, "path"))
        # Without records, the outline says little, and the text itself is the better use of the room.
        return frame.framed(self.content, budget, summary + sample + failures, _ENDS if self.sample else None)


def json_outline(content: Content) -> JsonDraft | None:
    """Return a draft if the content is JSON or JSON Lines, within the limits."""
    if not _OPENING.match(content.read(0, _SAMPLE_BYTES)):
        return None
    for read in (_lines, _document):
        try:
            return read(content)
        except (ValueError, RecursionError):
            continue
    return None


def _document(content: Content) -> JsonDraft:
    if content.size > MAX_DOCUMENT:
        raise ValueError("too large")
    shapes = list(_walk(read_document(content), "", 0))
    records = [(path, shape) for path, shape, _ in shapes if shape.sample and path.endswith(("[]", "[]?"))]
    sample = ""
    if records:
        # The outermost list of records that is not dwarfed by another is what the document is about.
        most = max(shape.types[dict] for _, shape in records)
        path, shape = min(
            (each for each in records if each[1].types[dict] * 20 >= most), key=lambda each: each[1].depth
        )
        sample = phrases.json_sample(path, shape.sample)
    # So few values in so many bytes means long strings.
    values = sum(shape.types.total() for _, shape, _ in shapes)
    failures = failures_in_strings(content) if values * _LONG_STRING < content.size else []
    return JsonDraft(content, phrases.JSON_TITLE, [_entry(*each) for each in shapes], sample, failures)


def _lines(content: Content) -> JsonDraft:
    if content.line_count < 2:
        raise ValueError("one line is a document")
    shape = Shape()
    sampled = content.size > _ALL_RECORDS
    batch, size = [], 0
    for line in _sampled_rows(content) if sampled else rows(content):
        if len(line) > MAX_RECORD:
            raise ValueError("a record is too large")
        if line.strip():
            batch.append(DECODER.decode(line.decode().removeprefix("\ufeff")))
        if (size := size + len(line)) > MAX_RECORD // 4:
            shape.add(batch, are_records=True)
            batch, size = [], 0
    shape.add(batch, are_records=True)
    if (records := shape.types.total()) < 2:
        raise ValueError("one record is a document")
    title = phrases.json_lines_title(*((content.line_count, records) if sampled else (records, None)))
    entries = [_entry(*each, sampled) for each in _walk(shape, "", 0)]
    sample = shape.sample and phrases.json_sample("", shape.sample)
    return JsonDraft(content, title, entries, sample, *failed_records(content))


def _sampled_rows(content: Content) -> Iterator[bytes]:
    """Yield whole lines from evenly spaced places, the two ends among them."""
    end = 0
    for number in range(_SAMPLES):
        start = max((content.size - _SAMPLE_BYTES) * number // (_SAMPLES - 1), end)
        if start < content.size:
            start, data = whole_rows(content, start, start + _SAMPLE_BYTES)
            end = start + len(data) + 1
            yield from data.split(b"\n")


def _walk(shape: Shape, path: str, parents: int, gaps: bool = False) -> Iterator[tuple[str, Shape, int]]:
    """Yield each path and its shape, and for a field the number of objects that could have held it.

    A step that jq would refuse on some of the values gets a `?`. With `gaps`, the path also gives nulls,
    for objects above it that are missing.
    """
    yield path, shape, parents
    gaps = gaps or shape.types.total() < parents or type(None) in shape.types
    kinds = set(shape.types) - {type(None)}
    for key, child in shape.fields.items():
        name = frame.shorten(key, _KEY_BYTES)
        step = (
            f".{name}"
            if _IDENTIFIER.fullmatch(name)
            else f"{'' if path else '.'}[{json.dumps(name, ensure_ascii=False)}]"
        )
        yield from _walk(child, path + step + "?" * (kinds != {dict}), shape.types[dict], gaps)
    for inner in (shape.entries, shape.items):
        if inner:
            yield from _walk(inner, f"{path or '.'}[]" + "?" * (gaps or bool(kinds - {list, dict})), 0)


def _entry(path: str, shape: Shape, parents: int, sampled: bool = False) -> _Entry:
    names = []
    for kind, _ in shape.types.most_common():
        if kind is list:
            names.append(f"array[{shape.lengths}]")
        elif kind is dict and shape.entries:
            names.append(
                phrases.json_map(str(shape.sizes), frame.shorten(spell(shape.first_key), _EXAMPLE_BYTES))
            )
        else:
            names.append(TYPE_NAMES[kind])
    count = shape.types.total()
    text = f"{path or '.'}: {'|'.join(names)}" + (
        phrases.json_optional(count, parents) if count < parents else ""
    )

    values = [
        frame.shorten(spell(value), _EXAMPLE_BYTES * (3 if count == 1 else 1)) for value in shape.values
    ]
    if not values or (set(shape.types) == {bool} and len(values) == 2):
        example = ""
    elif len(values) <= MAX_VALUES and (count == 1 or count >= 2 * len(values)):
        # Values that were cut may differ further on, and a sample may lack some.
        sure = count == 1 or not (sampled or any(map(is_cut, shape.values)))
        example = f" = {', '.join(values)}" if sure else phrases.json_example(", ".join(values))
    else:
        example = phrases.json_example(values[0])
    # A field that few records have is the first to go.
    return _Entry(shape.depth + (2 if count * 10 < parents else 0), text, example)
