"""Parsed values, of which only the start may have been kept, and how they and their paths are spelled."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeAlias

from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._kinds.json.syntax import DECODER
from dsh.spill_policy.preview._wording import CUT

Step: TypeAlias = str | int | None
"""A key, an index, or `None` for the step into JSON that a string holds: jq's `fromjson`."""
Path: TypeAlias = tuple[Step, ...]

LEAST_EMBEDDED = 60
"""A shorter string is shown as it is, even if it holds JSON."""

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_LONGEST_NAME = 200
_LONGEST_ID = 1200
_BLOB = re.compile(r"(?:data:[\w/+.;=-]+,)?(?:[A-Za-z0-9+/_-]{200}|(?:[A-Za-z0-9+/]{60,76}\r?\n){3})")
_LEAST_PROSE = 60
_SEARCHED = 2000
_REFERENCE = re.compile(r"""https?://[^\s"'<>)\]|]{1,300}+|(?<=[Ii][Dd]: )[\w.:/-]{1,100}+""")
_quote = json.encoder.encode_basestring


class Items(list[Any]):
    """The first items of a large array."""

    total = 0
    exact = True
    """If not, `total` is only as far as the array was read."""


class Fields(dict[Any, Any]):
    """The first members of a large object."""

    total = 0
    exact = True


class Long(str):
    """The start of a large string."""

    total = 0
    """Its stored size."""


def size_of(value: Any) -> int:
    return getattr(value, "total", len(value))


def opened(value: Any) -> Any:
    """Return a string that holds JSON as an object with the one key `None`, and any other value as it is."""
    if type(value) is str and len(value) >= LEAST_EMBEDDED and value[0] in "[{":
        with suppress(ValueError, RecursionError):
            return {None: DECODER.decode(value)}
    return value


def members(value: Any) -> Iterable[tuple[Step, Any]]:
    return value.items() if isinstance(value, dict) else enumerate(value)


def is_empty(value: Any) -> bool:
    return value is not False and not value and not getattr(value, "total", 0)


def is_blob(text: str) -> bool:
    """Tell whether a string is base64 or the like."""
    return bool(_BLOB.match(text))


def bulk(value: Any, depth: int = 8) -> int:
    """Guess a value's size in compact JSON from its first members."""
    if not isinstance(value, dict | list):
        return size_of(value) + 2 if isinstance(value, str | bytes) else 5
    if not depth or not value:
        return 20 * size_of(value)
    first = list(islice(value.values(), 40)) if isinstance(value, dict) else value[:2]
    each = sum(bulk(member, depth - 1) for member in first) // len(first)
    return size_of(value) * (each + (12 if isinstance(value, dict) else 1))


def jq_path(path: Path) -> str:
    stages = [""]
    for step in path:
        if step is None:
            stages += ["fromjson", ""]
        elif isinstance(step, str) and _IDENTIFIER.fullmatch(step):
            stages[-1] += f".{step}"
        else:
            stages[-1] = f"{stages[-1] or '.'}[{_quote(step) if isinstance(step, str) else step}]"
    return " | ".join(filter(None, stages)) or "."


def spell(value: Any, limit: int, *, is_id: bool = False) -> str:
    """Return a value as compact JSON. Prose, arrays and objects are cut at about `limit` characters.

    An id, a name or a URL is of no use unless it is whole, so those may be much longer.
    """
    if isinstance(value, str):
        if len(value) <= min(limit, _LONGEST_NAME - 1):
            return _quote(value)
        is_word = " " not in value and "\n" not in value
        if is_blob(value) and not (is_id and len(value) <= _LONGEST_ID):
            return wording.blob(size_of(value))
        if len(value) <= max(limit, _LONGEST_ID if is_word else _LONGEST_NAME * is_id):
            return _quote(value + CUT * isinstance(value, Long))
        return _quote(_shorten(value, limit))
    if isinstance(value, bytes):
        return value[:_LONGEST_NAME].decode() + CUT * (len(value) > _LONGEST_NAME)
    if not isinstance(value, dict | list):
        return "null" if value is None else "true" if value else "false"
    return join(value, _spell_members(value, limit, is_id))


def _shorten(prose: str, limit: int) -> str:
    """Return the start of some prose, and the first links and ids in the rest of it."""
    # A cut inside a word could leave half a URL or half a number that looks whole.
    cut = max(prose.rfind(" ", 0, limit + 1), prose.rfind("\n", 0, limit + 1))
    cut = cut if cut > 0 else limit
    found = (each for each in _REFERENCE.finditer(prose, cut, _SEARCHED) if each.end() < _SEARCHED)
    kept = list(islice(found, (limit + _LEAST_PROSE) // (2 * _LEAST_PROSE)))
    ends_whole = kept and kept[-1].end() == size_of(prose)
    return f"{CUT} ".join([prose[:cut], *(each[0] for each in kept)]) + CUT * (not ends_whole)


def _spell_members(value: Any, limit: int, is_id: bool) -> Iterator[tuple[Step, str]]:
    for step, member in members(value):
        if limit <= 0:
            return
        text = spell(member, limit - 8 if isinstance(member, dict | list) else max(limit, 60), is_id=is_id)
        yield step, text
        limit -= len(text) + (len(step) + 4 if isinstance(step, str) else 1)


def join(value: Any, shown: Iterable[tuple[Step, str]]) -> str:
    """Spell an array or object from some of its members, with a mark where others are left out."""
    parts: list[str] = []
    if isinstance(value, list):
        wanted: Step = 0
        for index, text in shown:
            parts += [CUT, text] if index != wanted else [text]
            wanted = int(index or 0) + 1
        return f"[{','.join(parts + [CUT] * (wanted != size_of(value)))}]"
    for key, text in shown:
        if not isinstance(key, str):
            return wording.embedded(text)
        parts.append(f"{spell(key, _LONGEST_NAME)}:{text}")
    return f"{{{','.join(parts + [CUT] * (len(parts) < size_of(value)))}}}"
