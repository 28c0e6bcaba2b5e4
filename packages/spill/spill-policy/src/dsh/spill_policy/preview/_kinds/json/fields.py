"""What a field is worth to an agent, and how to show the best few fields of a value.

An agent mostly needs what it can pass to its next call: an id, a name, a URL or a cursor. Those are known
by the last word of their key.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from math import log
from typing import Any, NamedTuple

from dsh.spill_policy.preview._kinds.json.values import (
    Path,
    Step,
    bulk,
    is_empty,
    join,
    members,
    opened,
    size_of,
    spell,
)

IDENTIFYING = 0.6
"""A field that is worth this much tells which record it is."""
SORTING = 0.4
"""A field that is worth this much is one that an agent sorts or chooses records by."""

_WORTHS = {
    # What names the record, or the next page.
    1.0: "id uuid guid key slug sha name title login username token cursor next ts arn sku asin symbol"
    " ticker doi pmid isbn iid number path filename email summary subject headline",
    # Where to get it.
    0.8: "url uri link href permalink",
    # What a message or an event says.
    IDENTIFYING: "text message msg error",
    SORTING: "ids reason detail output code label version status state conclusion level total price amount"
    " lat latitude lon lng longitude address date ref branch hash file user author",
    0.2: "type kind description snippet content body value count score rating time at city country",
}
_WORTH_OF_WORD = {word: worth for worth, words in _WORTHS.items() for word in words.split()}
_OTHER_STRING, _OTHER_NUMBER, _FLAG = 0.12, 0.08, 0.03
_QUALIFIED = 0.7  # `owner_id` says less about a record than `id`
_NESTED = 0.6  # for each level below the record
_API_LINK = 0.5  # a link to the API itself gives the record that the agent has already
_SIDE_LINK = 0.08  # APIs add many links to pictures and to related resources
_REPEAT = 0.1  # for a value that the record has given already
_MAIN_LINKS = frozenset(["html", "web", "page", "canonical", "source", "download", "view"])
_OPAQUE = frozenset(["node", "global", "gravatar", "request", "trace", "tracking", "client", "block"])
# These keys only wrap a record's own fields.
_WRAPPERS = frozenset([None, "node", "fields", "properties", "attributes", "data", "metadata", "_source"])
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|ico)\b|\{")

_INLINE_BYTES = 160
_INLINE_ITEMS = 4
_MANY_KEYS = 80
_FEW_KEYS = 6
_MOST_DEPTH = 12
_LONGEST_KEY = 300


class Field(NamedTuple):
    order: tuple[int, ...]
    """Sorts fields as the text has them."""
    path: Path
    text: str
    worth: float

    @property
    def size(self) -> int:
        return len(self.text) + len(str(self.path[-1])) + 4


def _worth_of_key(key: str) -> tuple[float, float]:
    """Return the worth of a field with this key, if that is known, and its worth if it holds a link."""
    *qualifiers, last = [word.lower() for word in _WORD.findall(key[:60])] or [""]
    worth = _WORTH_OF_WORD.get(last, 0)
    if not qualifiers:
        return worth, worth or 0.4
    if qualifiers[0] in _OPAQUE:
        return _FLAG, _SIDE_LINK
    if qualifiers[0] == "next" or qualifiers[-1] in _MAIN_LINKS:
        return max(worth, 0.9), 0.9
    return worth * _QUALIFIED, _SIDE_LINK


@lru_cache(maxsize=4096)
def _worth_at(path: Path) -> tuple[float, float, float]:
    """Return what `_worth_of_key` does for the last key of a path, and the factor for its depth."""
    keys = [step for step in path if isinstance(step, str) and step not in _WRAPPERS]
    return *_worth_of_key(keys[-1] if keys else ""), nesting(path[:-1])


def worth_of(path: Path, value: Any) -> float:
    """Return the worth of the value at a path within a record, from 0 to 1."""
    worth, as_link, depth = _worth_at(path)
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, str):
        return depth * ((worth or _OTHER_NUMBER) if isinstance(value, bytes) else _FLAG)
    if not value.startswith(("http://", "https://", "git://", "git@")):
        return depth * (worth or _OTHER_STRING)
    if as_link == _SIDE_LINK or _PICTURE.search(value, 0, 300):
        return depth * _SIDE_LINK
    return depth * as_link * (_API_LINK if "/api" in value[:60] else 1)


def nesting(path: Path) -> float:
    """Return how much less the fields at a path are worth than the record's own."""
    return _NESTED ** sum(step not in _WRAPPERS and step != 0 for step in path)


def spell_field(path: Path, value: Any, prose: int) -> str:
    is_id = _worth_at(path[-2:])[0] > IDENTIFYING
    return spell(value, prose if isinstance(value, str) else _INLINE_BYTES, is_id=is_id)


def is_collection(value: Any) -> bool:
    """Tell whether a value is a list or a map of like things, and too long to be one field."""
    if isinstance(value, list):
        return size_of(value) > 1 and bulk(value) > _INLINE_BYTES
    if not isinstance(value, dict) or size_of(value) < _FEW_KEYS:
        return False
    first = list(islice(value.values(), _FEW_KEYS))
    if not first or not all(isinstance(each, dict) and each for each in first):
        return size_of(value) > _MANY_KEYS and len(set(map(type, value.values()))) <= 1
    return size_of(value) > _MANY_KEYS or all(not first[-1].keys().isdisjoint(each) for each in first[1:])


def fields_of(value: Any, prose: int, most: int, collections: list[tuple[Path, Any]] | None) -> list[Field]:
    """Return about `most` of the fields of an array or object, the best first. Empty ones are left out.

    The collections inside it are added to `collections`. If that is `None`, their first items give fields.
    """
    fields: list[Field] = []
    seen: set[str] = set()
    waiting: deque[tuple[tuple[int, ...], Path, Any]] = deque([((), (), value)])
    while waiting and most > 0:
        order, above, outer = waiting.popleft()
        items = islice(members(outer), _INLINE_ITEMS if isinstance(outer, list) and above else most)
        for number, (step, stored) in enumerate(items):
            most -= 1
            if is_empty(stored) or (isinstance(step, str) and len(step) > _LONGEST_KEY):
                continue
            path, inner = (*above, step), opened(stored)
            if isinstance(inner, dict | list):
                if collections is not None and is_collection(inner):
                    collections.append((path, inner))
                    continue
                if (
                    inner
                    and len(path) < _MOST_DEPTH
                    and (isinstance(inner, dict) or isinstance(inner[0], dict))
                ):
                    waiting.append(((*order, number), path, inner))
                    continue
            text = spell_field(path, inner, prose)
            worth = worth_of(path, inner) * (_REPEAT if len(text) > 8 and text in seen else 1)
            seen.add(text)
            fields.append(Field((*order, number), path, text, worth))
    # Fields of about the same worth stay in their order, so that they share their keys.
    return sorted(fields, key=lambda field: (-round(2 * log(field.worth)), field.order))


def in_groups(fields: Iterable[Field], size: int) -> Iterator[list[Field]]:
    """Yield the fields in groups of up to `size` bytes. A larger field is a group alone."""
    group: list[Field] = []
    used = 0
    for field in fields:
        if group and used + field.size > size:
            yield group
            group, used = [], 0
        group.append(field)
        used += field.size
    if group:
        yield group


def show(value: Any, fields: Iterable[Field]) -> str:
    """Spell a value with only the given fields."""
    tree: dict[Step, Any] = {}
    for field in sorted(fields, key=lambda field: field.order):
        branch = tree
        for step in field.path[:-1]:
            branch = branch.setdefault(step, {})
        branch[field.path[-1]] = field.text
    return _show(value, tree)


def _show(value: Any, tree: dict[Step, Any]) -> str:
    steps = sorted(tree, key=lambda step: step if isinstance(step, int) else 0)
    shown = [
        (step, tree[step] if isinstance(tree[step], str) else _show(opened(value[step]), tree[step]))
        for step in steps
    ]
    return join(value, shown)
