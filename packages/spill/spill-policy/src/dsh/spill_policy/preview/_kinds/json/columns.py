"""Compares the records of a list, field by field: what never varies, what identifies, and what is odd."""

import re
from collections import Counter, deque
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

from dsh.spill_policy.preview._kinds.json.fields import SORTING, nesting, spell_field, worth_of
from dsh.spill_policy.preview._kinds.json.values import Path, is_empty, opened
from dsh.spill_policy.preview._kinds.rows import FEW_VALUES, is_rare

_MOST_COLUMNS = 150
_MOST_CELLS = 400_000
_MOST_DEPTH = 6
_STATES = 3  # with more values than this, a rare one is seldom news
_EXAMPLES = 6
_DISTINCT = 0.5  # the worth of a short string that differs in each record, whatever its key
_SHORT = 60
_DATE_OR_LINK = re.compile(r"\d{4}-\d\d-|\w+://")
_EMPTY: dict[str, Any] = {}


@dataclass(slots=True)
class Column:
    path: Path
    values: list[Any]
    """One for each record: `None` where it has none."""
    counts: Counter[Any] | None
    """How often each value occurs, if there are few."""
    worth: float
    width: int

    @property
    def is_constant(self) -> bool:
        return self.counts is not None and len(self.counts) == 1

    @property
    def has_states(self) -> bool:
        """Whether a few short values each recur, as a status does."""
        are_short = all(len(value) <= _SHORT for value in self.counts or () if isinstance(value, str))
        return bool(self.counts) and are_short and len(self.values) >= 4 * len(self.counts or ())

    def odd_records(self) -> list[int]:
        """Return the first record with each value that few records have."""
        counts = self.counts or Counter()
        rare = (value for value, count in counts.items() if is_rare(count, len(self.values)))
        is_state = len(counts) <= _STATES or self.worth >= SORTING
        return [self.values.index(value) for value in rare if is_state and value is not None]


def columns_of(records: list[Any], prose: int) -> tuple[list[Column], list[tuple[int, Path]]]:
    """Return the columns of the records, outermost first, and the first record that has each rare key."""
    columns: list[Column] = []
    rare: list[tuple[int, Path]] = []
    room = min(_MOST_COLUMNS, max(_MOST_CELLS // len(records), 10))
    seen: list[list[Any]] = []
    waiting: deque[tuple[Path, list[Any]]] = deque([((), records)])
    while waiting:
        path, values = waiting.popleft()
        examples = list(islice(filter(None, values), _EXAMPLES)) or [False] * (False in values)
        if not examples:
            continue
        first = opened(examples[0])
        if len(path) < _MOST_DEPTH and isinstance(first, dict):
            objects = values if first is examples[0] else list(map(opened, values))
            objects = [each if isinstance(each, dict) else _EMPTY for each in objects]
            for key, count in Counter(chain.from_iterable(objects)).items():
                if is_rare(count, len(records)) and not path:
                    if len(rare) < FEW_VALUES:
                        rare.append((next(at for at, each in enumerate(objects) if key in each), (key,)))
                elif (room := room - 1) >= 0 and len(key or "") <= _SHORT:
                    waiting.append(((*path, key), list(map(dict.get, objects, repeat(key)))))
        elif len(path) < _MOST_DEPTH and isinstance(first, list) and first and isinstance(first[0], dict):
            waiting.append(
                ((*path, 0), [each[0] if isinstance(each, list) and each else None for each in values])
            )
        elif path:
            column = _column(path, values, examples, prose)
            # One value under two keys is shown once.
            if column.counts is None and values in seen:
                column.worth = 0
            seen.append(values)
            columns.append(column)
    return columns, rare


def _column(path: Path, values: list[Any], examples: list[Any], prose: int) -> Column:
    first = values[: 4 * FEW_VALUES]
    worth = worth_of(path, examples[0])
    width = sum(len(spell_field(path, each, prose)) for each in examples) // len(examples) + 1
    try:
        distinct = len(set(first))
        counts = Counter(values) if distinct <= FEW_VALUES else None
    except TypeError:  # arrays and objects have no hash
        distinct = 0
        counts = Counter({None: len(values)}) if values.count(values[0]) == len(values) else None
    is_label = isinstance(examples[0], str) and width < _SHORT and not _DATE_OR_LINK.match(examples[0])
    if is_label and distinct == len(first) > 2:
        worth = max(worth, min(4 * worth, _DISTINCT * nesting(path[:-1])))
    worth *= 1 - sum(map(is_empty, first)) / len(first)
    return Column(path, values, counts if counts and len(counts) <= FEW_VALUES else None, worth, width)
