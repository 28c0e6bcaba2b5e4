"""The record at an offset, with its jq path. If it is large, the field there and those that identify it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._kinds.json.document import Document
from dsh.spill_policy.preview._kinds.json.fields import (
    IDENTIFYING,
    Field,
    fields_of,
    in_groups,
    show,
    spell_field,
)
from dsh.spill_policy.preview._kinds.json.index import WINDOW, Member
from dsh.spill_policy.preview._kinds.json.values import Path, jq_path, members, opened, spell
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._wording import CUT
from dsh.spill_policy.text import decode

_RECORD_BYTES, _REST_BYTES = 240, 500  # how much of a record is shown at first, and how much more may be
_SMALL = 3000  # a larger value is not one record, if it has others inside
_LONG_TEXT = 8192  # a longer string is read in passages, as a text of its own
_PROSE = 160
_FOCUS_PROSE = 400
_MOST_FIELDS = 80
_FEW_USES = 4
_MANY = 3
_LEAST_WORTH = 0.1
_IDENTITY_BYTES = 140


def show_record(record: Any, focus: Path, size: int, excerpt: str = "") -> tuple[str, str]:
    """Spell the field at `focus` with the best others, in about `size` bytes, and then the next best."""
    if not isinstance(record, dict | list):
        return excerpt or spell(record, _FOCUS_PROSE), ""
    fields = fields_of(record, _PROSE, _MOST_FIELDS, None)
    first = []
    if focus:
        focus, value = _follow(record, focus)
        order = next((field.order for field in fields if field.path == focus), (_MOST_FIELDS,))
        first = [Field(order, focus, excerpt or spell_field(focus, value, _FOCUS_PROSE), 1)]
        # The focus may lie inside one of the fields, or hold some.
        fields = [field for field in fields if field.path[: len(focus)] != focus[: len(field.path)]]
    rest, room = [], max(size - sum(field.size for field in first), _IDENTITY_BYTES)
    is_small = sum(field.size for field in fields) <= room
    for field in fields:
        if (field.size <= room and (is_small or field.worth > _LEAST_WORTH)) or (
            field.worth >= IDENTIFYING and room > 0
        ):
            first.append(field)
            room -= field.size
        else:
            rest.append(field)
    return show(record, first), show(record, next(in_groups(rest, _REST_BYTES))) if rest else ""


def _follow(value: Any, path: Path) -> tuple[Path, Any]:
    """Return as much of a path as a value has, and what is there. A short list of scalars stays whole."""
    for depth, step in enumerate(path):
        outer = opened(value)
        is_short = (
            depth and isinstance(outer, list) and len(outer) <= 4 and not isinstance(outer[0], dict | list)
        )
        if is_short or not isinstance(outer, dict | list) or step not in dict(members(outer)):
            return path[:depth], value
        value = outer[step]  # type: ignore[index]
    return path, value


class Records:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._content = document.content
        self._are_common: dict[bytes, bool] = {}
        self._owners: dict[int, Note | None] = {}

    def around(self, offset: int, *, in_any_key: bool = False) -> Sequence[Piece]:
        """Return the record that holds `offset`, and then perhaps more of its fields."""
        trail = self._document.trail(offset)
        if len(trail) < 2 or trail[-1].large:
            return []
        if offset < trail[-1].value_start and not in_any_key and self._is_schema(trail):
            return []
        leaf, depth = trail[-1], self._record_depth(trail)
        is_string = not self._is_container(leaf)
        if is_string and leaf.end - leaf.value_start > _LONG_TEXT:
            return self._passages(trail, offset)
        record = trail[depth]
        excerpt = self._excerpt(leaf, offset) if is_string else ""
        focus = tuple(member.step for member in trail[depth + 1 :])
        first, rest = show_record(self._document.load(record), focus, _RECORD_BYTES, excerpt)
        note = Note(
            self._line(trail[: depth + 1], first), record.start, record.end, under=self._owner(trail[:depth])
        )
        if not rest:
            return [note]
        return [note, Note(self._line(trail[: depth + 1], rest), record.end, record.end, under=note)]

    def _is_schema(self, trail: list[Member]) -> bool:
        """Tell whether a trail's last key picks out no record: it names a list, or many records have it."""
        leaf = trail[-1]
        if leaf.end - leaf.start > _SMALL and self._content.read(leaf.value_start, 1) == b"[":
            return True
        key = self._content.read(leaf.start, leaf.value_start - leaf.start)
        if key not in self._are_common:
            self._are_common[key] = (
                self._content.read(max(leaf.start - WINDOW, 0), 2 * WINDOW).count(key) > _FEW_USES
            )
        return self._are_common[key] and any(isinstance(member.step, int) for member in trail[1:])

    def _record_depth(self, trail: list[Member]) -> int:
        """Choose the outermost small value, or else the innermost item of a list, or else the field alone."""
        innermost = len(trail) - 1
        for depth, member in enumerate(trail[1:], 1):
            if member.end - member.start > WINDOW or not self._is_container(member):
                continue
            is_item = isinstance(member.step, int)
            holds_item = depth + 1 < len(trail) and isinstance(trail[depth + 1].step, int)
            is_small = member.end - member.start <= _SMALL
            if is_small and (is_item or not holds_item) and not self._lists_records(trail[depth:]):
                return depth
            if is_item:
                innermost = depth
        return innermost

    def _lists_records(self, trail: list[Member]) -> bool:
        """Tell whether a trail goes into one of many objects in a list, as into one test of a suite."""
        return any(
            isinstance(item.step, int)
            and outer.end - outer.start > max(_REST_BYTES, _MANY * (item.end - item.start))
            and self._content.read(item.start, 1) == b"{"
            for outer, item in pairwise(trail)
        )

    def _is_container(self, member: Member) -> bool:
        return bool(member.inside) or self._content.read(member.value_start, 1) in member.syntax.openers

    def _line(self, trail: list[Member], text: str) -> str:
        line = self._content.line_at(trail[-1].start) if self._document.is_sequence else 0
        return wording.fields(jq_path(tuple(member.step for member in trail[1:])), text, line)

    def _owner(self, trail: list[Member]) -> Note | None:
        """Return a note that identifies the innermost record of a trail, if there is one."""
        while len(trail) > 1 and not isinstance(trail[-1].step, int):
            trail = trail[:-1]
        if len(trail) < 2:
            return None
        if (start := trail[-1].start) not in self._owners:
            value = self._document.load(trail[-1])
            fields = fields_of(value, _PROSE, _MOST_FIELDS, []) if isinstance(value, dict) else []
            best = next(
                in_groups((each for each in fields if each.worth >= IDENTIFYING), _IDENTITY_BYTES), []
            )
            self._owners[start] = Note(self._line(trail, show(value, best)), start, start) if best else None
        return self._owners[start]

    def _excerpt(self, leaf: Member, offset: int) -> str:
        """Return the part of a long string that is around `offset`, as it is stored."""
        if offset - leaf.value_start < _FOCUS_PROSE // 2 or leaf.end - leaf.value_start <= _FOCUS_PROSE:
            return ""
        start = max(self._content.cut_near(offset - _PROSE // 2), leaf.value_start + 1)
        end = self._content.cut_near(offset + 2 * _PROSE)
        text = decode(self._content.read(start, min(end, leaf.end) - start)).rstrip()
        return f'"{CUT}{text}' + f'{CUT}"' * (end < leaf.end)

    def _passages(self, trail: list[Member], offset: int) -> Sequence[Piece]:
        leaf = trail[-1]
        under = Note(
            self._line(trail, wording.long_string(leaf.value_start, leaf.end)),
            leaf.start,
            leaf.start,
            under=self._owner(trail),
        )
        quotes = Reading(self._content).around(offset)
        return [replace(quote, under=under) for quote in quotes if isinstance(quote, Quote)]
