"""What the values at one path of a JSON document have in common.

Numbers are held as the bytes that spelled them, so none is rounded.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from dsh.spill_policy.preview import _wording

DECODER = json.JSONDecoder(parse_float=str.encode, parse_int=str.encode, parse_constant=str.encode)
TYPE_NAMES = {
    dict: "object",
    list: "array",
    str: "string",
    bytes: "number",
    bool: "boolean",
    type(None): "null",
}

MAX_DEPTH = 64
MAX_PATHS = 10_000
MAX_VALUES = 6
"""A path with no more distinct values than this has them all listed."""

_MAX_FIELDS = 200  # an object with more keys is a map, whatever they look like
_MIN_IDS = 3
_MIN_ALIKE = 12  # this many keys whose values are alike make a map
_BARE_ID = re.compile(r"[\d:T.-]*\dZ?|(?=\D*\d)[0-9a-fA-F-]{8,}")  # numbers, dates, hashes, UUIDs
_ID = re.compile(rf"[A-Za-z]{{0,12}}[-_:]?(?:{_BARE_ID.pattern})")
_STRING_CHARS = 100
_ITEMS = 4
_SAMPLE_CHARS = 3000


def spell(value: Any, limit: int = _SAMPLE_CHARS) -> str:
    """Return a value as JSON, with long strings and arrays cut short, in about `limit` characters."""
    if isinstance(value, bytes):
        return value[:_STRING_CHARS].decode() + _wording.CUT * (len(value) > _STRING_CHARS)
    if isinstance(value, str):
        return json.dumps(
            value[:_STRING_CHARS] + _wording.CUT * (len(value) > _STRING_CHARS), ensure_ascii=False
        )
    if not isinstance(value, list | dict):
        return json.dumps(value)
    parts = []
    for item in value if isinstance(value, dict) else value[:_ITEMS]:
        if limit <= 0:
            break
        parts.append(
            f"{spell(item)}:{spell(value[item], limit - 1)}"
            if isinstance(value, dict)
            else spell(item, limit - 1)
        )
        limit -= len(parts[-1])
    inner = ",".join(parts + [_wording.CUT] * (len(parts) < len(value)))
    return f"{{{inner}}}" if isinstance(value, dict) else f"[{inner}]"


def is_cut(value: object) -> bool:
    """Tell whether one of a shape's `values` is only the start of what was there."""
    return isinstance(value, str | bytes) and len(value) > _STRING_CHARS


@dataclass(slots=True)
class Extent:
    """The least and the most of some lengths."""

    least: int | None = None
    most: int = 0

    def add(self, lengths: Collection[int]) -> None:
        self.least = min(lengths) if self.least is None else min(self.least, min(lengths))
        self.most = max(self.most, max(lengths))

    def merge(self, other: "Extent") -> None:
        if other.least is not None:
            self.add((other.least, other.most))

    def __str__(self) -> str:
        return str(self.most) if self.least == self.most else f"{self.least}-{self.most}"


@dataclass(slots=True)
class Shape:
    """Raises `ValueError` when it grows too deep, or to too many paths."""

    depth: int = 0
    paths: list[int] = field(default_factory=lambda: [0])
    """One counter, which all the shapes of a document share."""
    types: Counter[type] = field(default_factory=Counter)
    values: dict[Any, None] = field(default_factory=dict)
    """The first distinct scalars, in order."""
    sample: str = ""
    """The first object, if this is the shape of an array's items or a map's values."""
    lengths: Extent = field(default_factory=Extent)
    sizes: Extent = field(default_factory=Extent)
    """Of the arrays, and of the objects."""
    items: "Shape | None" = None
    fields: dict[str, "Shape"] = field(default_factory=dict)
    entries: "Shape | None" = None
    """The values of all keys together, once the objects here have turned out to be maps."""
    first_key: str = ""

    def add(self, values: list[Any], are_records: bool = False) -> None:
        """Take in many values at once, so that the loops over them run in C."""
        kinds: Counter[Any] = Counter(map(type, values))
        self.types.update(kinds)
        for kind in kinds:
            group: list[Any] = (
                values if len(kinds) == 1 else [value for value in values if type(value) is kind]
            )
            if kind is dict:
                self.sizes.add(set(map(len, group)))
                self.add_members(group)
                if are_records and not self.sample:
                    self.sample = spell(group[0])
            elif kind is list:
                self.lengths.add(set(map(len, group)))
                if items := list(chain.from_iterable(group)):
                    self.item().add(items, are_records=True)
            elif len(self.values) <= MAX_VALUES and group[0] is not None:
                for value in islice(dict.fromkeys(group), MAX_VALUES + 1):
                    self.values[value if kind is bool else value[: _STRING_CHARS + 1]] = None

    def add_members(self, objects: list[dict[str, Any]]) -> None:
        columns: defaultdict[str, list[Any]] = defaultdict(list)
        for key, value in chain.from_iterable(map(dict.items, objects)):
            columns[key].append(value)
        self._admit(columns)
        if self.entries:
            self.entries.add(list(chain.from_iterable(columns.values())), are_records=True)
        else:
            for key, column in columns.items():
                self._field(key).add(column)
                if not self.fields[key].sample and type(column[0]) is dict and len(columns) >= _MIN_ALIKE:
                    self.fields[key].sample = spell(column[0])
            if self._are_alike():
                self._fold()

    def item(self) -> "Shape":
        self.items = self.items or self._child()
        return self.items

    def member(self, key: str) -> "Shape":
        self._admit([key])
        return self.entries or self._field(key)

    def _field(self, key: str) -> "Shape":
        if key not in self.fields:
            self.fields[key] = self._child()
        return self.fields[key]

    def _child(self) -> "Shape":
        self.paths[0] += 1
        if self.depth >= MAX_DEPTH or self.paths[0] > MAX_PATHS:
            raise ValueError("too deep, or too many paths")
        return Shape(self.depth + 1, self.paths)

    def _admit(self, keys: Collection[str]) -> None:
        """Fold before making a path for each key, if the keys alone show that this is a map."""
        if self.entries or not (new := [key for key in keys if key not in self.fields]):
            return
        known = [*self.fields, *new]
        self.first_key = known[0][: _STRING_CHARS + 1]
        pattern = _ID if len(known) >= _MIN_ALIKE else _BARE_ID
        if len(known) > _MAX_FIELDS or (
            len(known) >= _MIN_IDS and all(pattern.fullmatch(key[:_STRING_CHARS]) for key in known)
        ):
            self._fold()

    def _are_alike(self) -> bool:
        """Tell whether many keys all hold objects that mostly share their fields."""
        if len(self.fields) < _MIN_ALIKE or any(set(shape.types) != {dict} for shape in self.fields.values()):
            return False
        names = Counter(name for shape in self.fields.values() for name in shape.fields)
        shared = sum(count for count in names.values() if count > len(self.fields) / 2)
        return shared >= names.total() / 2

    def _fold(self) -> None:
        self.entries = self.entries or self._child()
        for shape in self.fields.values():
            self.entries._merge(shape)
        self.fields = {}

    def _merge(self, other: "Shape") -> None:
        self.paths[0] -= 1
        self.types.update(other.types)
        if len(self.values) <= MAX_VALUES:
            self.values |= other.values
        self.sample = self.sample or other.sample
        self.lengths.merge(other.lengths)
        self.sizes.merge(other.sizes)
        if other.items:
            self.item()._merge(other.items)
        if other.entries:
            self.first_key = self.first_key or other.first_key
            self._fold()
            self.member("")._merge(other.entries)
        for key, shape in other.fields.items():
            self.member(key)._merge(shape)
