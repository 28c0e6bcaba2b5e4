"""Reads large values once, through a small window, and remembers where their members are.

One `json.loads` would hold the whole tree in memory, and tell no offsets. Here the members of a large
array or object are parsed in *runs* of a few kilobytes. The first values are kept. Of the others only the
place of each run is, so that finding the record at an offset reads one run.
"""

import re
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.json.syntax import Syntax, escaped, plain, python
from dsh.spill_policy.preview._kinds.json.values import Fields, Items, Long, Step

RUN = 4096
WINDOW = 64 * 1024
"""A larger value is never parsed at once."""
EMBEDDED = re.compile(rb'"(?:\[(?>\s|\\n)*+)?(?:\{(?>\s|\\n)*+)?(?<!")\\"')
"""The start of a string that holds JSON."""

_KEPT_BYTES = 512 * 1024  # parsed values may take forty times their stored size
_FEW_KEYS = 100
_MOST_DEPTH = 100
_STRING_START = 2048
_HALF_ESCAPE = re.compile(rb"\\+(?:[uUx][0-9a-fA-F]{0,8})?\Z")
# What follows the comma before a member: its indent and, if it is an object, its first key.
_BOUNDARY = re.compile(rb""",(?>\s|\\n){0,80}+(?:\{[^:{}]{0,120}:|\\?["'\[]|)""")
_MOST_MISSES = 3
# Work is counted in bytes of plain JSON that could be parsed in the same time.
_STEP_COST, _MEMBER_COST = 2000, 30
_REPR_COST, _OBJECT_COST = 3, 100


@dataclass(slots=True)
class Large:
    """An array or object that is larger than the window, or a sequence of values."""

    syntax: Syntax
    value: Items | Fields
    starts: "array[int]" = field(default_factory=lambda: array("Q"))
    ends: "array[int]" = field(default_factory=lambda: array("Q"))
    indexes: "array[int]" = field(default_factory=lambda: array("Q"))
    """Of each run: where it starts and ends, and the index of its first member."""
    large_members: dict[int, "Member"] = field(default_factory=dict)
    """By the run's number, for the runs that are one large member."""
    is_sequence: bool = False

    def add(self, start: int, end: int, values: Any, keep: bool) -> None:
        self.starts.append(start)
        self.ends.append(end)
        self.indexes.append(self.value.total)
        self.value.total += len(values)
        if keep and isinstance(self.value, Fields):
            self.value.update(values)
        elif keep and isinstance(self.value, Items):
            self.value.extend(values)


@dataclass(slots=True)
class Member:
    """A value, and its place in the array or object that holds it."""

    step: Step
    start: int
    """Where its key starts, if it has one."""
    value_start: int
    end: int
    syntax: Syntax
    large: Large | None = None
    value: Any = None
    """What was kept of it, if it is large."""
    inside: "Member | None" = None
    """The JSON that it holds, if it is a large string."""


class Reader:
    """Its methods raise `ValueError` or `RecursionError` at text that is broken or too deep."""

    def __init__(self, content: Content, work: float) -> None:
        self.may_break = True
        """Whether a large value that is cut off or broken is read as far as it goes."""
        self.broken_at: int | None = None
        self.content = content
        self.work = work
        """What is left. Once it is spent, reading stops, and the totals are marked as not exact."""
        self._room = _KEPT_BYTES
        self._data, self._base = b"", 0

    def window(self, at: int, size: int = WINDOW) -> tuple[bytes, int, int]:
        """Return some bytes, and the range of them that holds the content from `at` on."""
        if not self._base <= at <= min(at + size, self.content.size) <= self._base + len(self._data):
            self._data, self._base = self.content.read(at, 3 * WINDOW), at
        return self._data, at - self._base, at - self._base + size

    def peek(self, at: int, size: int) -> bytes:
        data, low, high = self.window(at, size)
        return data[low:high]

    def match(self, pattern: re.Pattern[bytes], at: int, size: int = WINDOW) -> bytes:
        """Return what the pattern matches at an offset, if anything."""
        found = pattern.match(*self.window(at, size))
        return found[0] if found else b""

    def skip(self, pattern: re.Pattern[bytes], at: int) -> int:
        """Return the end of what a repeating pattern matches, however long it is."""
        while (size := len(self.match(pattern, at))) > WINDOW // 2:
            at += size
        return at + size

    def parse(self, data: bytes, syntax: Syntax) -> Any:
        self.work -= max(_STEP_COST, len(data))
        if syntax is python():
            self.work -= _REPR_COST * len(data) * (2 if b'"' in data or b"\\" in data else 1)
            self.work -= _OBJECT_COST * (data.count(b"(") + data.count(b"="))
        return syntax.parse(data)

    def keeps(self, large: Large, size: int, depth: int) -> bool:
        """Tell whether to keep the next members, which take `size` bytes.

        When the room is spent, the first members of outer values still are, since a cursor may follow a list.
        """
        value = large.value
        is_early = value.total < (_FEW_KEYS if isinstance(value, Fields) else 1)
        if len(value) < value.total or self._room <= (-_KEPT_BYTES // (depth + 2) if is_early else 0):
            return False
        self._room -= size
        return True

    def large(self, step: Step, start: int, at: int, syntax: Syntax, depth: int, keep: bool) -> Member:
        """Read a value that the window did not hold. It starts at `at`."""
        self.work -= min(WINDOW, self.content.size - at) // 2
        member = Member(step, start, at, at, syntax)
        opening = self.peek(at, 2)
        if depth > _MOST_DEPTH or not opening:
            raise ValueError("too deep, or cut short")
        if opening[0] in syntax.openers:
            member.large = Large(syntax, Fields() if opening.startswith(b"{") else Items())
            member.value = member.large.value
            member.end = self._members_until_broken(member.large, at + 1, depth, keep)
        elif not (syntax is plain() and self.match(EMBEDDED, at) and self._embedded(member, depth, keep)):
            self._string(member, opening)
        return member

    def _embedded(self, member: Member, depth: int, keep: bool) -> bool:
        with suppress(ValueError):
            start = member.value_start + 1
            inside = self.large(None, start, start, escaped(), depth + 1, keep)
            end = self.skip(escaped().space, inside.end)
            if self.peek(end, 1) == b'"' or self.work < 0:
                member.inside, member.value, member.end = inside, {None: inside.value}, end + 1
        return member.inside is not None

    def _string(self, member: Member, opening: bytes) -> None:
        syntax = member.syntax
        quote = opening if opening in syntax.string_bodies else opening[:1]
        if quote not in syntax.string_bodies:
            raise ValueError("not a value")
        start, body = member.value_start + len(quote), syntax.string_bodies[quote]
        first = _HALF_ESCAPE.sub(b"", self.match(body, start, _STRING_START))
        end = self.skip(body, start)
        if self.peek(end, len(quote)) != quote:
            raise ValueError("a string is not closed")
        member.value, member.end = Long(syntax.parse(quote + first + quote)), end + len(quote)
        member.value.total = end - start

    def _members_until_broken(self, large: Large, at: int, depth: int, keep: bool) -> int:
        try:
            return self._members(large, at, depth, keep)
        except ValueError:
            # A value that breaks early is left out whole: the one that holds it ends before it.
            if not self.may_break or not large.ends or large.ends[-1] - at < RUN:
                raise
            self.work, self.broken_at, large.value.exact = -1, large.ends[-1], False
            return large.ends[-1]

    def _members(self, large: Large, at: int, depth: int, keep: bool) -> int:
        """Read the members from `at` on, and return the offset after the closing bracket."""
        syntax, is_object = large.syntax, isinstance(large.value, Fields)
        brackets = b"{%s}" if is_object else b"[%s]"
        misses = 0
        while self.work >= 0:
            start = self.skip(syntax.space, at)
            if (closer := self.peek(start, 1)) and closer in syntax.closers:
                if (closer == b"}") != is_object or (self.peek(at - 1, 1) == b"," and syntax is not python()):
                    raise ValueError("a bracket is out of place")
                return start + 1
            values = None
            if large.value.total and misses < _MOST_MISSES and (run := self._likely_run(at)):
                with suppress(ValueError):
                    values = self.parse(brackets % run[:-1], syntax)
                misses = max(misses - 1, 0) if values else misses + 2
            if not values and (run := self._sure_run(at, syntax)):
                try:
                    values = self.parse(brackets % run.removesuffix(b","), syntax)
                except ValueError:
                    # So long a run is one member, and its start may be sound.
                    if not self.may_break or len(run) <= 2 * RUN:
                        raise
            if values:
                large.add(at, at + len(run), values, keep and self.keeps(large, len(run), depth))
                at += len(run)
            else:
                at = self._large_member(large, start, depth, keep and self.keeps(large, RUN, depth))
        large.value.exact = False
        return at

    def _likely_run(self, at: int) -> bytes:
        """Take members up to a comma that looks like the one before them, which is much faster.

        A wrong guess cuts a string or a nested value, and so cannot be parsed.
        """
        closer = before if (before := self.peek(at - 2, 1)) in b"]}" else b""
        boundary = closer + (self.match(_BOUNDARY, at - 1) or b",")
        data, low, high = self.window(at)
        cut = data.find(boundary, low + RUN, high)
        return data[low : cut + len(closer) + 1] if cut >= 0 else b""

    def _sure_run(self, at: int, syntax: Syntax) -> bytes:
        data, low, high = self.window(at)
        end = low
        while end - low < RUN and (member := syntax.member.match(data, end, high)):
            if end > low and member.end() - end > RUN:
                break
            end = member.end()
            self.work -= _MEMBER_COST
        return data[low:end]

    def _large_member(self, large: Large, start: int, depth: int, keep: bool) -> int:
        syntax, at = large.syntax, start
        step: Step = large.value.total
        if isinstance(large.value, Fields):
            if not (key := syntax.key.match(*self.window(start))):
                raise ValueError("a key is missing")
            step, at = syntax.parse_key(key[1]), start + len(key[0])
        member = self.large(step, start, at, syntax, depth + 1, keep)
        large.large_members[len(large.starts)] = member
        large.add(start, member.end, {step: member.value} if at > start else [member.value], keep)
        if not keep:
            member.value = None
        end = self.skip(syntax.space, member.end)
        after = self.peek(end, 1)
        if self.work >= 0 and after not in b"," + syntax.closers:
            raise ValueError("a comma is missing")
        return end + (after == b",")
