"""Finds the JSON in a text: one value, or a sequence of them, with perhaps a few other lines around."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.json.index import EMBEDDED, RUN, WINDOW, Large, Member, Reader
from dsh.spill_policy.preview._kinds.json.numbered import without_line_numbers
from dsh.spill_policy.preview._kinds.json.syntax import Syntax, escaped, plain, syntax_of
from dsh.spill_policy.preview._kinds.json.values import LEAST_EMBEDDED, Items

# An object or an array, and not the `[INFO]`, `[2/9]` or `[12:00:01]` of a log.
_OPENING = re.compile(
    rb"""\{\s*+(?:["'}]|\d++:)|\[\s*+(?:[\[{("'\]]|(?:-?\d[\d.eE+-]*+|true|false|null)\s*+,|\w++\(\w++=)"""
)
# A string that holds JSON, or lines of text.
_STRING = re.compile(EMBEDDED.pattern + rb'|"(?>[^"\\\n]|\\[^n])*+\\n')
_SPACE = re.compile(rb"(?>\s|\xef\xbb\xbf)*+")
_REST_OF_LINE = re.compile(rb"[^\n]*+")
_ENDS_VALUE = re.compile(rb"[ \t\r]*+(?:[\n{\[]|\Z)")
_LAST_BRACKET = re.compile(rb"[\]}]\W*\Z")
_LEAD_BYTES = 16 * 1024  # the first value must start within this
# Other text may take this many bytes, or this share of the whole.
_FEW_BYTES = 4096
_OTHER_SHARE = 1 / 4
_MOST_OTHER_BYTES = 128 * 1024
_MOST_STEPS = 40


@dataclass(frozen=True, slots=True)
class Document:
    content: Content
    root: Member
    others: list[tuple[int, int]]
    """The ranges of the text that is not JSON."""
    broken_at: int | None = None
    """If it is cut off or broken, the end of the part that could be read."""
    _edges: dict[int, "array[int]"] = field(default_factory=dict)
    """Where the members end, for each run or small value that has been looked into."""

    @property
    def is_sequence(self) -> bool:
        return self.root.large is not None and self.root.large.is_sequence

    def load(self, member: Member) -> Any:
        """Return a member's value, or as much as was kept of a large one."""
        if member.value is None and member.large is None and member.end - member.value_start <= 2 * WINDOW:
            return member.syntax.parse(self.content.read(member.value_start, member.end - member.value_start))
        return member.value

    def trail(self, offset: int) -> list[Member]:
        """Return the values that hold an offset, from the root inwards."""
        trail = [self.root] if self.root.start <= offset < self.root.end else []
        while trail and len(trail) < _MOST_STEPS and (inner := self._inner(trail[-1], offset)):
            trail.append(inner)
        return trail

    def values(self) -> Iterator[str]:
        """Yield the one value, or each of the sequence, as JSON."""
        found = iter([self.root])
        if (large := self.root.large) and large.is_sequence:
            found = (member for run in range(len(large.starts)) for member in self._run_of_values(large, run))
        for member in found:
            data = self.content.read(member.start, member.end - member.start)
            yield member.syntax.to_json(data.decode(errors="replace"))

    def _inner(self, outer: Member, offset: int) -> Member | None:
        if outer.inside:
            return outer.inside if outer.inside.start <= offset < outer.inside.end else None
        if large := outer.large:
            run = bisect_right(large.starts, offset) - 1
            if run < 0 or offset >= large.ends[run]:
                return None
            if large.is_sequence or run in large.large_members:
                return next((each for each in self._run_of_values(large, run) if offset < each.end), None)
            start, is_object = large.starts[run], isinstance(large.value, dict)
            data = self.content.read(start, large.ends[run] - start) + b"]"
            return self._member_at(
                offset, data, start, large.syntax, None if is_object else large.indexes[run]
            )
        start = outer.value_start + 1
        if offset < start or outer.end - start > 2 * WINDOW:
            return None
        data = self.content.read(start - 1, outer.end - start + 1)
        if data[0] in outer.syntax.openers:
            return self._member_at(
                offset, data[1:], start, outer.syntax, None if data.startswith(b"{") else 0
            )
        if outer.syntax is plain() and len(data) > LEAST_EMBEDDED and EMBEDDED.match(data):
            with suppress(ValueError, RecursionError):
                return Member(None, start, start, outer.end - 1, escaped(), value=escaped().parse(data[1:-1]))
        return None

    def _member_at(
        self, offset: int, data: bytes, base: int, syntax: Syntax, index: int | None
    ) -> Member | None:
        """Find a member in `data`, which starts at `base` with member number `index`, or else with a key."""
        if base not in self._edges:
            self._edges[base] = edges = array("I", [0])
            while found := syntax.member.match(data, edges[-1]):
                edges.append(found.end())
        edges = self._edges[base]
        number = bisect_right(edges, offset - base) - 1
        space = syntax.space.match(data, edges[number])
        if number + 1 == len(edges) or not space or space.end() == edges[number + 1]:
            return None
        start, end = base + space.end(), base + edges[number + 1] - data.endswith(b",", 0, edges[number + 1])
        if index is not None:
            return Member(index + number, start, start, end, syntax)
        key = syntax.key.match(data, space.end())
        return Member(syntax.parse_key(key[1]), start, base + key.end(), end, syntax) if key else None

    def _run_of_values(self, large: Large, run: int) -> Iterator[Member]:
        if run in large.large_members:
            yield large.large_members[run]
            return
        start = large.starts[run]
        data = self.content.read(start, large.ends[run] - start)
        # A run is one value, or several that each open a line.
        one = large.indexes[run] + 1 == (large.indexes[run + 1 : run + 2] or [large.value.total])[0]
        for index, part in enumerate([data] if one else data.split(b"\n" + data[:1]), large.indexes[run]):
            end = start + len(part) + (index > large.indexes[run])
            yield Member(index, start, start, end, large.syntax)
            start = end + 1


def find_document(content: Content, *, whole: bool = False) -> Document | None:
    """Return the content's JSON, if it is mostly that.

    Unless `whole`, reading stops at a limit on work, or where the JSON is cut off.
    """
    content = without_line_numbers(content)
    lead = content.read(0, _LEAD_BYTES + 200)
    if not _OPENING.search(lead) and not _STRING.match(lead):
        return None
    # Plain JSON of any size is within the limit. Slower forms are, up to a few megabytes.
    work = max(min(8 * content.size, 12_000_000) + 500_000, 2 * content.size)
    reader = Reader(content, float("inf") if whole else work)
    reader.may_break = not whole
    try:
        return _Search(reader).document()
    except (ValueError, RecursionError):
        return None


class _Search:
    """Goes through the text from its start, and sorts it into values and other text."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._sequence = Large(plain(), Items(), is_sequence=True)
        self._first: Member | None = None
        self._others: list[tuple[int, int]] = []
        self._other_bytes = 0
        self._guess_from = 0

    def document(self) -> Document | None:
        reader, sequence, size = self._reader, self._sequence, self._reader.content.size
        at = 0
        while (at := reader.skip(_SPACE, at)) < size:
            if reader.work < 0:
                sequence.value.exact = False
                break
            at = self._take_run(at) or self._take_line(at)
            if self._other_bytes > min(_LEAD_BYTES + at * _OTHER_SHARE, _MOST_OTHER_BYTES):
                return None
        if self._first is None or self._other_bytes > max(min(size // 2, _FEW_BYTES), size * _OTHER_SHARE):
            return None
        if reader.work < 0 and at < min(size // 2, _FEW_BYTES):
            return None
        if reader.broken_at is not None:
            # A tool that shortens its output drops the end or the middle. Any other long rest is not JSON.
            lacks_middle = 8 * at > size and _LAST_BRACKET.search(reader.content.read(size - 40, 40))
            if size - at > size * _OTHER_SHARE and not lacks_middle:
                return None
            self._others.append((at, size))
        if sequence.value.total == 1:
            return Document(reader.content, self._first, self._others, reader.broken_at)
        root = Member(0, self._first.start, self._first.start, at, sequence.syntax, sequence, sequence.value)
        return Document(reader.content, root, self._others)

    def _take_run(self, at: int) -> int:
        """Take many values that each open a line, and return their end, or 0."""
        data, low, high = self._reader.window(at)
        opener = data[low : low + 1]
        if self._first is None or at < self._guess_from or opener not in b"{[":
            return 0
        cut = data.find(b"\n" + opener, low + RUN, high)
        run = data[low : max(cut if cut >= 0 else data.rfind(b"\n" + opener, low, high), low)]
        with suppress(ValueError):
            values = self._reader.parse(
                b"[%s]" % run.replace(b"\n" + opener, b"," + opener), self._first.syntax
            )
            if len(values) == run.count(b"\n" + opener) + 1:
                self._sequence.add(at, at + len(run), values, self._reader.keeps(self._sequence, len(run), 0))
                return at + len(run)
        self._guess_from = at + (len(run) or WINDOW)
        return 0

    def _take_line(self, start: int) -> int:
        """Take the value that starts on this line, or else the line as other text, and return the end."""
        reader = self._reader
        opening = reader.peek(start, (_FEW_BYTES if self._first else _LEAD_BYTES) + 200)
        # Before the first value, many lines are passed over at once.
        reach = len(opening.partition(b"\n")[0]) if self._first else _LEAD_BYTES
        found = (start == 0 and _STRING.match(opening)) or _OPENING.search(opening, 0, reach + 200)
        if not found or found.start() >= reach:
            return self._other(start, min(start + reach, reader.content.size))
        at = start + found.start()
        syntax = self._first.syntax if self._first else syntax_of(opening[found.start() :][:200])
        data = reader.match(syntax.container, at)
        if data:
            end = at + len(data)
            # A small value counts only on lines of its own. A label may stand before the main one.
            alone = (at == start or opening[found.start() - 1] in b"\r\n") and _ENDS_VALUE.match(
                *reader.window(end, 200)
            )
            if alone or 4 * len(data) >= reader.content.size:
                with suppress(ValueError):
                    value = reader.parse(data, syntax)
                    return self._value(start, Member(self._count, at, at, end, syntax, value=value))
            # If the middle of a document was dropped, its brackets may still pair up.
            if self._first or 2 * len(data) < reader.content.size:
                return self._other(start, reader.skip(_REST_OF_LINE, end))
        try:
            keep = reader.keeps(self._sequence, 0, 0)
            return self._value(start, reader.large(self._count, at, at, syntax, 0, keep))
        except ValueError:
            # A record that was cut short is one line. A document that breaks early is not read.
            if self._first is None and at == start:
                raise
            return self._other(start, reader.skip(_REST_OF_LINE, at))

    @property
    def _count(self) -> int:
        return self._sequence.value.total

    def _value(self, line_start: int, member: Member) -> int:
        sequence = self._sequence
        if line_start < member.start:
            self._other(line_start, member.start)
        self._first, sequence.syntax = self._first or member, member.syntax
        # In a sequence, a broken value is other text, and the next is read.
        self._reader.may_break = False
        if member.large:
            sequence.large_members[len(sequence.starts)] = member
        size = 0 if member.large else member.end - member.start
        sequence.add(member.start, member.end, [member.value], self._reader.keeps(sequence, size, 0))
        return member.end

    def _other(self, start: int, end: int) -> int:
        self._others.append((start, end))
        self._other_bytes += end - start
        self._reader.work -= 500
        return end
