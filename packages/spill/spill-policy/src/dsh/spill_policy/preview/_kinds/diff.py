"""Unified diffs: each file that changed, with its counts and the line where it starts.

For an intent, it gives the hunks that match, each under its file. The scan looks at the first byte of each
line, so it passes over a hunk's body in a few steps.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import accumulate
from operator import itemgetter

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.plain import Plain, opening
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._wording import count, shorten
from dsh.spill_policy.text import decode

# What may come first. A group marks an opening after which other text may stand between the files.
_OPENING = re.compile(
    rb"(?:.{0,80}\n){0,3}?(?:diff |--- |Index: |Only in |(commit|From) [0-9a-f]{7}|([0-9a-f]{7,40}) "
    rb"| (\S.{0,300} \| +(?:\d+ [-+]+|0|Bin.*) ?\n))"
)
_FIRST_FILE = re.compile(rb"\n(?:diff --git |\+\+\+ .*\n@@ -\d)")
_HUNK = re.compile(rb"@@ -\d{1,12}(?:,(\d{1,12}))? \+\d{1,12}(?:,(\d{1,12}))? @@")
# These two match the first bytes of lines.
_BODY = re.compile(rb"[ +\-\\\n]*")
_IDLE = re.compile(rb"[ \n]+")
_STATUS = {
    b"new file": "new",
    b"deleted file": "deleted",
    b"rename to": "renamed",
    b"Binary files": "binary",
    b"GIT binary": "binary",
}
_BLOCK = 64 * 1024
_NAME_BYTES = 300
_URGENT_FILE_BYTES = 300  # whatever the intent, one file is listed for each this many bytes of budget
# After a diff, this many lines in a row that are no part of it mean that it was part of a log.
_MOST_STRAY = 12
# The scan stops after this many bytes or steps, and then the counts say "at least". A line outside a hunk is
# one step, and any other is a small part of one.
_MOST_BYTES = 16 * 2**20
_MOST_STEPS = 40_000
_LINES_A_STEP = 32


@dataclass(slots=True)
class _File:
    header: tuple[int, int]
    name: bytes
    status: str = ""
    added: int = 0
    removed: int = 0


class DiffKind:
    """A unified diff, with or without commit messages."""

    name = "diff"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        first = _OPENING.match(opening(content))
        if not first or not _FIRST_FILE.search(b"\n" + Plain(content, 0, _BLOCK).data):
            return None
        scan = _Scan(has_messages=bool(first.lastindex))
        try:
            while scan.end < min(content.size, _MOST_BYTES) and scan.steps < _MOST_STEPS:
                scan.add(Plain(content, scan.end, scan.end + _BLOCK))
        except ValueError:
            return None
        return _DiffReading(content, scan, max_bytes) if scan.files else None


class _Scan:
    """Follows each hunk by its counts, since a removed line may itself look like a header."""

    def __init__(self, has_messages: bool) -> None:
        self.files: list[_File] = []
        self.hunks: list[tuple[int, int]] = []
        """The offsets of each hunk's first line."""
        self.end = self.steps = 0
        self._has_messages = has_messages
        self._old = self._new = self._stray = 0
        self._in_header = False
        self._above = b"", 0

    def add(self, plain: Plain) -> None:
        """Scan the next lines. Raise `ValueError` if the text turns out to be something else."""
        lines = BytesIO(plain.data).readlines()
        signs, starts = bytes(map(itemgetter(0), lines)), [0, *accumulate(map(len, lines))]
        self.steps += len(lines) // _LINES_A_STEP
        # The rest of a very long line is no line of its own.
        at = 0 if not self.end or plain.content.starts_line(plain.start) else 1
        while (at := self._pass_body(signs, at)) < len(lines):
            self.steps += 1
            if idle := _IDLE.match(signs, at):
                at = idle.end()
            else:
                self._add_line(lines[at].rstrip(), plain.stored(starts[at]), plain.stored(starts[at + 1]))
                at += 1
        self.end = plain.end

    def _pass_body(self, signs: bytes, at: int) -> int:
        while (least := max(self._old, self._new)) > 0 and at < len(signs):
            body = found[0] if (found := _BODY.match(signs, at, at + least)) else b""
            added, removed, remarks = body.count(b"+"), body.count(b"-"), body.count(b"\\")
            self.files[-1].added += added
            self.files[-1].removed += removed
            self._old -= len(body) - added - remarks
            self._new -= len(body) - removed - remarks
            at += len(body)
            if not body:
                self._old = self._new = 0
        return at

    def _add_line(self, line: bytes, start: int, end: int) -> None:
        above, above_start = self._above
        self._above = line, start
        if self.files and (hunk := _HUNK.match(line)):
            self.hunks.append((start, end))
            self._old, self._new = int(hunk[1] or 1), int(hunk[2] or 1)
            self._in_header, self._stray = False, 0
        elif line.startswith(b"diff --git "):
            self.files.append(_File((start, end), _git_name(line)[: _NAME_BYTES + 1]))
            self._in_header, self._stray = True, 0
        elif line.startswith(b"+++ ") and above.startswith(b"--- ") and not self._in_header:
            self.files.append(_File((above_start, end), _pair_name(above, line)[: _NAME_BYTES + 1]))
            self._stray = 0
        elif self._in_header and (opens := next(filter(line.startswith, _STATUS), None)):
            self.files[-1].status = self.files[-1].status or _STATUS[opens]
            self._has_messages |= opens == b"GIT binary"
        elif line.startswith((b"@@@", b"diff --cc")):
            raise ValueError("a merge's combined diff has other columns")
        elif not self._has_messages and not line.startswith((b"Only in ", b"Binary ")):
            self._stray += 1
            if self._stray > _MOST_STRAY:
                raise ValueError("not only a diff")


class _DiffReading(Reading):
    def __init__(self, content: Content, scan: _Scan, max_bytes: int) -> None:
        files, is_whole = scan.files, scan.end == content.size
        added, removed = sum(file.added for file in files), sum(file.removed for file in files)
        text = f"Diff of {'' if is_whole else 'at least '}{count(len(files), 'file')}, +{added} -{removed}:"
        title = Note(text, urgent=True, total=len(files) * is_whole, noun="file")
        # The last file of a scan that stopped early may have more changes.
        listed = files[: min(max_bytes // 16, len(files) - (not is_whole))]
        first = max_bytes // _URGENT_FILE_BYTES
        entries = (
            Note(_entry(content, file), under=title, urgent=at < first) for at, file in enumerate(listed)
        )
        super().__init__(content, [title, *entries])
        self._scan = scan

    def around(self, offset: int) -> Sequence[Piece]:
        """Return the lines near `offset` in its hunk, under the hunk's first line and the file's."""
        files, hunks, parts = self._scan.files, self._scan.hunks, super().around(offset)
        file = bisect_right(files, offset, key=lambda file: file.header[0]) - 1
        if file < 0 or offset >= self._scan.end:
            return parts
        name = decode(files[file].name).rpartition("/")[2].partition(".")[0]
        above = Quote(*files[file].header, name=name)
        end = files[file + 1].header[0] if file + 1 < len(files) else self.content.size
        hunk = bisect_right(hunks, offset, key=itemgetter(0))
        # A file's name stands for its first hunk.
        if hunk < len(hunks) and hunks[hunk][0] < end and (not hunk or hunks[hunk - 1][0] < above.start):
            parts, hunk = super().around(hunks[hunk][1]), hunk + 1
        if hunk and hunks[hunk - 1][0] > above.start:
            above = Quote(*hunks[hunk - 1], under=above)
        end = min(end, hunks[hunk][0]) if hunk < len(hunks) else end
        return [
            replace(part, start=max(part.start, above.end), end=min(part.end, end), under=above)
            for part in parts
            if part.end > above.end and part.start < end
        ] or [above]


def _entry(content: Content, file: _File) -> str:
    name, status = shorten(decode(file.name), _NAME_BYTES), f" ({file.status})" if file.status else ""
    return f"line {content.line_at(file.header[0])}: {name} +{file.added} -{file.removed}{status}"


def _git_name(line: bytes) -> bytes:
    names = line.removeprefix(b"diff --git ")
    middle = len(names) // 2
    old, new = names[:middle], names[middle + 1 :]
    if old == new:
        return new
    # Unless the file was renamed, the two names differ only in their prefixes.
    if old.partition(b"/")[2] == new.partition(b"/")[2]:
        return new.partition(b"/")[2].removesuffix(b'"')
    return names.rpartition(b" b/")[2]


def _pair_name(old: bytes, new: bytes) -> bytes:
    return (old if new.startswith(b"+++ /dev/null") else new)[4:].partition(b"\t")[0]
