"""JSON and JSON Lines: an outline from which the model can write a query at once."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.json.failures import failed_records, failures_in_strings
from dsh.spill_policy.preview._kinds.json.reader import read_document
from dsh.spill_policy.preview._kinds.json.shape import DECODER, MAX_VALUES, TYPE_NAMES, Shape, is_cut, spell
from dsh.spill_policy.preview._kinds.rows import MAX_RECORD, rows, whole_rows
from dsh.spill_policy.preview._pieces import Note, Quote, Reading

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


class _Outline(NamedTuple):
    title: str
    entries: list[_Entry]
    sample: str
    failures: list[str]
    failed: int = 0
    """How many records were found to be failures."""


class JsonKind:
    name = "json"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if not _OPENING.match(content.read(0, _SAMPLE_BYTES)):
            return None
        for outline in (_lines, _document):
            try:
                return _JsonReading(content, outline(content), max_bytes)
            except (ValueError, RecursionError):
                continue
        return None


class _JsonReading(Reading):
    unit = "record"

    def __init__(self, content: Content, outline: _Outline, max_bytes: int) -> None:
        super().__init__(content, _notes(outline, max_bytes))
        self._has_records = bool(outline.sample)

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        # Without records, the outline says little, and the text itself is the better use of the room.
        return super().ends(min(max_bytes, _ENDS) if self._has_records else max_bytes)


def _notes(outline: _Outline, max_bytes: int) -> Iterator[Note]:
    entries = outline.entries
    title = Note(outline.title, urgent=True)
    paths = Note("", under=title, urgent=True, total=len(entries), noun="path")
    yield paths
    share, shown = max_bytes // 3, 0
    for failure in outline.failures:
        if shown and len(failure) > share:
            break
        yield Note(_wording.shorten(failure, share), 2, under=title, urgent=True)
        share, shown = share - len(failure), shown + 1
    if outline.failed > shown:
        yield Note(_wording.json_more_failures(outline.failed - shown), 3, under=title, urgent=True)
    if outline.sample:
        yield Note(_wording.shorten(outline.sample, max_bytes // 4), 1, under=title)
    with_examples = sum(len(entry.text + entry.example) for entry in entries) < max_bytes * 2 // 3
    for index in sorted(range(len(entries)), key=lambda index: entries[index].rank):
        yield Note(entries[index].text + entries[index].example * with_examples, index, under=paths)


def _document(content: Content) -> _Outline:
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
        sample = _wording.json_sample(path, shape.sample)
    # So few values in so many bytes means long strings.
    values = sum(shape.types.total() for _, shape, _ in shapes)
    failures = failures_in_strings(content) if values * _LONG_STRING < content.size else []
    return _Outline(_wording.JSON_TITLE, [_entry(*each) for each in shapes], sample, failures)


def _lines(content: Content) -> _Outline:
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
    title = _wording.json_lines_title(*((content.line_count, records) if sampled else (records, None)))
    entries = [_entry(*each, sampled) for each in _walk(shape, "", 0)]
    sample = shape.sample and _wording.json_sample("", shape.sample)
    return _Outline(title, entries, sample, *failed_records(content))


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
        name = _wording.shorten(key, _KEY_BYTES)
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
                _wording.json_map(str(shape.sizes), _wording.shorten(spell(shape.first_key), _EXAMPLE_BYTES))
            )
        else:
            names.append(TYPE_NAMES[kind])
    count = shape.types.total()
    text = f"{path or '.'}: {'|'.join(names)}" + (
        _wording.json_optional(count, parents) if count < parents else ""
    )

    values = [
        _wording.shorten(spell(value), _EXAMPLE_BYTES * (3 if count == 1 else 1)) for value in shape.values
    ]
    if not values or (set(shape.types) == {bool} and len(values) == 2):
        example = ""
    elif len(values) <= MAX_VALUES and (count == 1 or count >= 2 * len(values)):
        # Values that were cut may differ further on, and a sample may lack some.
        sure = count == 1 or not (sampled or any(map(is_cut, shape.values)))
        example = f" = {', '.join(values)}" if sure else _wording.json_example(", ".join(values))
    else:
        example = _wording.json_example(values[0])
    # A field that few records have is the first to go.
    return _Entry(shape.depth + (2 if count * 10 < parents else 0), text, example)
