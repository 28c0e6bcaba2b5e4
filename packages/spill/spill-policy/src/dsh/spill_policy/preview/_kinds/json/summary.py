"""What to show of a document when the question is not known.

An object gives its fields in groups, the best first. A list of records gives a table of the fields that
identify them, with the keys once, and then the other fields of each record. Lists inside records are
treated in the same way. Every line has a priority, which is its worth for each byte, and that falls with
its record's place in the list. Lines are made only as they are reached.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any, TypeAlias

from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._kinds.json.columns import Column, columns_of
from dsh.spill_policy.preview._kinds.json.fields import (
    IDENTIFYING,
    SORTING,
    Field,
    fields_of,
    in_groups,
    is_collection,
    nesting,
    show,
    spell_field,
)
from dsh.spill_policy.preview._kinds.json.records import show_record
from dsh.spill_policy.preview._kinds.json.values import Path, bulk, jq_path, members, opened, size_of, spell
from dsh.spill_policy.preview._pieces import Note

# Priorities. A row of an id, a name and a URL has about 0.02.
_HEADING = 0.03
_OUTLINE = 0.004  # the keys that no row shows
_TOP_LEVEL = 4  # fields outside any list are few, and hold the totals and the cursors
_INNER_LIST = 0.12  # a list inside a record counts for less than the list of records
_ROW = 2.5  # the worth of a row, which is about that of an id, a name and a URL
_ROW_DECAY = 0.85  # the row of record n counts for 1 / n ** this
_DETAIL, _DETAIL_DECAY = (
    2.5,
    1.5,
)  # its other fields start higher and fall faster: the first records are fuller

_GROUP_BYTES = 260
_LINE_BYTES = 40  # what a line takes besides its fields
_ROWS_SHARE = 0.55  # if rows can be wider and all still fit in this share of the budget, they are
_LEAST_ROW, _SMALL_RECORD, _MOST_ROW = 70, 140, 230
_USUAL_ROW = 100  # a row that is much narrower or wider counts as nearer to this width
_MOST_FIELDS = 600
_LEAST_WORTH = 0.05
_MOST_STUDIED = 20_000
_MOST_ODD = 3
_MOST_TALLIES = 3
_MOST_DEPTH = 40
_MOST_VISITS = 100

_Offer: TypeAlias = Note | Callable[[], Note | None]
"""A note, or work that is put off until its turn comes. That may give a note, and may offer more."""


class Summary:
    def __init__(self, max_bytes: int, prose: int, shown: Collection[str]) -> None:
        """`shown` are the jq paths of the records that have a note already."""
        self._shown = shown
        self._max_bytes = max_bytes
        self._prose = prose
        self._waiting: list[tuple[float, int, _Offer]] = []
        self._numbers = count()
        self._visits = _MOST_VISITS + max_bytes // 100

    def notes(self, value: Any, title: Note) -> Iterator[Note]:
        """Yield notes, best first, until there are more than can fit."""
        if isinstance(value, str):
            return
        (self._collection if is_collection(value) else self._object)((), value, 1, title)
        room = self._max_bytes * 5 // 4
        while self._waiting and room > 0:
            offer = heappop(self._waiting)[2]
            if note := offer if isinstance(offer, Note) else offer():
                room -= min(len(note.text), _GROUP_BYTES)
                yield note

    def _offer(self, priority: float, offer: _Offer) -> None:
        heappush(self._waiting, (-priority, next(self._numbers), offer))

    def _object(
        self, path: Path, value: Any, weight: float, under: Note, shown: Collection[Path] = ()
    ) -> None:
        """Offer the fields of a value, but for those that are `shown` elsewhere, and the lists inside it."""
        self._visits -= 1
        if self._visits < 0 or len(path) > _MOST_DEPTH:
            return
        collections: list[tuple[Path, Any]] = []
        in_list = under.under is not None
        prose, most = (self._prose // 2, _MOST_FIELDS // 4) if in_list else (self._prose, _MOST_FIELDS)
        fields = fields_of(value, prose, most, collections)
        for group in in_groups((field for field in fields if field.path not in shown), _GROUP_BYTES):
            priority = weight * _density(group) * (1 if in_list else _TOP_LEVEL)
            self._offer(priority, partial(_fields_note, path, value, group, under))
        sizes = [bulk(inner) for _, inner in collections]
        for place, ((inside, inner), size) in enumerate(zip(collections, sizes, strict=True), 1):
            # The largest list is what the document is about.
            share = weight * (size / max(sizes)) ** 0.75 * (_INNER_LIST * nesting(inside) if in_list else 1)
            visit = partial(self._collection, path + inside, inner, share, Note("", place, under=under))
            self._offer(_HEADING * (share if in_list else max(share, 0.2)), visit)

    def _collection(self, path: Path, value: Any, weight: float, under: Note) -> None:
        self._visits -= 1
        if self._visits < 0:
            return
        items = list(islice(value.values() if isinstance(value, dict) else value, _MOST_STUDIED))
        if items and opened(items[0]) is not items[0]:
            items = list(map(opened, items))
        are_records = 2 * sum(isinstance(item, dict) for item in items[:20]) > len(items[:20])
        noun = "key" if isinstance(value, dict) else "record" if are_records else "item"
        text = wording.heading(jq_path(path), size_of(value), noun, getattr(value, "exact", True))
        heading = Note(text, under=under, urgent=True)
        if not any(isinstance(step, int) for step in path):
            self._offer(_HEADING, heading)
        steps = islice(value, len(items)) if isinstance(value, dict) else range(len(items))
        if are_records:
            self._records(path, value, dict(zip(steps, items, strict=True)), weight, heading)
        elif items and isinstance(items[0], list) and bulk(items[0]) > _GROUP_BYTES:
            self._details(path, enumerate(zip(steps, items, strict=True)), weight, heading, ())
        else:
            self._plain_items(path, value, 0, weight, heading)

    def _plain_items(self, path: Path, value: Any, start: int, weight: float, under: Note) -> None:
        """Offer a line of the items from `start` on, and then the next."""
        is_map = isinstance(value, dict)
        texts, size = [], 0
        for step, item in islice(members(value), start, None):
            texts.append(f"{spell(step, 300)}:" * is_map + spell_field(path, item, self._prose // 2))
            if (size := size + len(texts[-1])) > _GROUP_BYTES // 2:
                break
        if not texts:
            return
        end = start + len(texts)
        text = ",".join(texts)
        line = text if is_map else wording.fields(wording.part(jq_path((*path, 0)), start, end), f"[{text}]")
        priority = weight * _HEADING / 2 / (1 + start / 4) ** _ROW_DECAY
        self._offer(priority, Note(line, start, under=under))
        self._offer(priority, partial(self._plain_items, path, value, end, weight, under))

    def _records(self, path: Path, value: Any, records: dict[Any, Any], weight: float, heading: Note) -> None:
        total, steps, items = size_of(value), list(records), list(records.values())
        studied = None if len(items) == total and getattr(value, "exact", True) else len(items)
        prose = min(max(self._max_bytes // (3 * total), 100), self._prose)
        columns, odd = columns_of(items, prose)
        constant = {
            column.path for column in columns if column.is_constant and 0 not in column.path and total > 1
        }
        varying = [column for column in columns if not column.is_constant or total == 1]
        chosen = _choose(varying, int(_ROWS_SHARE * weight * self._max_bytes / total))

        if constant and isinstance(items[0], dict):
            fields = [
                each for each in fields_of(items[0], prose, _MOST_FIELDS // 4, []) if each.path in constant
            ]
            constant = {field.path for field in fields}
            for group in in_groups(fields, _SMALL_RECORD):
                self._offer(
                    2 * weight * _density(group), partial(_constants_note, items[0], group, studied, heading)
                )
        self._outline(varying, chosen, studied, weight, heading)

        odd += [(at, column.path) for column in varying for at in column.odd_records()]
        for rank, (at, focus) in enumerate(islice(dict(odd).items(), _MOST_ODD), 1):
            if (place := jq_path((*path, steps[at]))) not in self._shown:
                text = wording.fields(place, show_record(items[at], focus, _SMALL_RECORD)[0])
                self._offer(weight * _HEADING / rank**3, Note(text, 3, under=heading))

        if chosen:
            names = wording.columns([jq_path(column.path) for column in chosen], isinstance(value, dict))
            noun = "record" if getattr(value, "exact", True) else ""
            table = Note(names, 4, under=heading, total=total if noun else 0, noun=noun)
            self._rows(steps, chosen, 0, prose, weight, table)
        shown = constant | {column.path for column in chosen}
        if len(chosen) < len(varying) or not chosen or any(0 in column.path for column in columns):
            self._details(path, enumerate(records.items()), weight, heading, shown)
        else:
            self._details(path, islice(enumerate(records.items()), 3), weight, heading, shown)

    def _outline(
        self, varying: list[Column], chosen: list[Column], studied: int | None, weight: float, heading: Note
    ) -> None:
        """Offer the counts of the fields that have few values, and the keys that the table lacks."""
        few = [each for each in varying if each.has_states]
        for rank, column in enumerate(sorted(few, key=lambda column: -column.worth)[:_MOST_TALLIES], 1):
            counts = [
                (spell(value, self._max_bytes), number) for value, number in (column.counts or {}).items()
            ]
            text = wording.tally(jq_path(column.path), sorted(counts, key=lambda each: -each[1]), studied)
            self._offer(2 * _HEADING * weight * column.worth / rank**2, Note(text, 1, under=heading))
        listed = {column.path[0] for column in chosen}
        keys = [key for key in dict.fromkeys(each.path[0] for each in varying) if key not in listed]
        if names := [jq_path((key,)) for key in keys[: self._max_bytes // 300]]:
            self._offer(
                weight**2 * _OUTLINE,
                Note(wording.other_keys(names, len(names) < len(keys)), 2, under=heading),
            )

    def _rows(
        self, steps: list[Any], columns: list[Column], at: int, prose: int, weight: float, table: Note
    ) -> None:
        """Offer one row, and then the next."""
        cells = ",".join(spell_field(column.path, column.values[at], prose) for column in columns)
        text = wording.fields(spell(steps[at], 300) if isinstance(steps[at], str) else str(at), cells)
        width = sum(column.width for column in columns) + len(text) - len(cells)
        priority = weight * _ROW / (width * _USUAL_ROW) ** 0.5 / (at + 1) ** _ROW_DECAY
        self._offer(priority, Note(text, at, under=table))
        if at + 1 < len(steps):
            self._offer(priority, partial(self._rows, steps, columns, at + 1, prose, weight, table))

    def _details(
        self,
        path: Path,
        records: Iterator[tuple[int, tuple[Any, Any]]],
        weight: float,
        heading: Note,
        shown: Collection[Path],
    ) -> None:
        """Offer the other fields of the next record, and then those of the one after."""
        for at, (step, record) in islice(records, self._visits > 0):
            share, under = weight * _DETAIL / (at + 1) ** _DETAIL_DECAY, Note("", 5 + at, under=heading)
            if isinstance(record, list) and is_collection(record):
                self._collection((*path, step), record, share / _DETAIL, under)
            elif isinstance(record, dict | list):
                self._object((*path, step), record, share, under, shown)
            else:
                self._visits -= 1
                text = wording.fields(jq_path((*path, step)), spell(record, self._prose))
                self._offer(share * _HEADING, Note(text, under=under))
            later = partial(self._details, path, records, weight, heading, shown)
            self._offer(weight * _HEADING / (at + 2) ** _DETAIL_DECAY, later)


def _choose(columns: list[Column], room: int) -> list[Column]:
    """Return the columns of a table whose rows may take `room` bytes, or more to identify their record."""
    if sum(column.width for column in columns) <= _SMALL_RECORD:
        return [column for column in columns if column.worth > 0]
    chosen, used, is_named = set[Path](), 0, False
    for column in sorted(
        columns, key=lambda column: -column.worth / min(column.width + 20, _LEAST_ROW) ** 0.5
    ):
        identifies = column.worth >= IDENTIFYING
        least = (
            _MOST_ROW
            if identifies or not chosen
            else _SMALL_RECORD
            if column.worth >= SORTING
            else _LEAST_ROW
        )
        fits = used + column.width <= max(room, least)
        if (fits and column.worth > _LEAST_WORTH) or (identifies and not is_named):
            chosen.add(column.path)
            used, is_named = used + column.width, is_named or identifies
    return [column for column in columns if column.path in chosen]


def _density(fields: list[Field]) -> float:
    return sum(field.worth for field in fields) / (sum(field.size for field in fields) + _LINE_BYTES)


def _constants_note(record: Any, fields: list[Field], studied: int | None, under: Note) -> Note:
    return Note(wording.constants(show(record, fields), studied), under=under)


def _fields_note(path: Path, value: Any, fields: list[Field], under: Note) -> Note:
    """Show some fields, from the innermost value that holds them all."""
    while len({field.path[0] for field in fields}) == 1 and all(len(field.path) > 1 for field in fields):
        step = fields[0].path[0]
        path, value = (*path, step), opened(value[step])
        fields = [field._replace(path=field.path[1:]) for field in fields]
    return Note(wording.fields(jq_path(path), show(value, fields)), under=under)
