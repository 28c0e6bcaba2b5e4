"""Unified diffs: each file that changed, with its counts and the line where it starts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.rows import MAX_COUNTED, rows
from dsh.spill_policy.preview._pieces import Note, Reading
from dsh.spill_policy.text import decode, strip_escapes

# A group marks an opening after which other text may stand between the files: a commit, or a diffstat.
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?\s{0,8}(?:diff |--- |Index: |Only in |(commit|From) [0-9a-f]{7}|([0-9a-f]{7,40}) "
    rb"|(?<= )(\S.{0,300} \| +(?:\d+ [-+]+|0|Bin.*)\r?\n))"
)
_HUNK = re.compile(rb"@@ -\d{1,12}(?:,(\d{1,12}))? \+\d{1,12}(?:,(\d{1,12}))? @@")
_FIRST_FILE = re.compile(rb"^(?:diff --git |\+\+\+ .*\n@@ -\d)", re.MULTILINE)
_FIRST_FILE_WITHIN = 64 * 1024
_STATUS = {
    b"new file": "new",
    b"deleted file": "deleted",
    b"rename to": "renamed",
    b"Binary files": "binary",
    b"GIT binary": "binary",
}
_NAME_BYTES = 300
# After a diff, this many lines in a row that are no part of it mean that it was part of a log.
_MAX_STRAY = 12


@dataclass(slots=True)
class _File:
    line: int
    name: bytes
    status: str = ""
    added: int = 0
    removed: int = 0


class DiffKind:
    """A unified diff, with or without commit messages."""

    name = "diff"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        start = strip_escapes(content.read(0, _FIRST_FILE_WITHIN))
        opening = _OPENING.match(start)
        has_file = opening and _FIRST_FILE.search(start.removeprefix(b"\xef\xbb\xbf"))
        if not opening or not has_file or content.size > MAX_COUNTED:
            return None
        entries: list[str] = []
        files = added = removed = listed = 0
        try:
            for file in _files(rows(content), has_messages=bool(opening.lastindex)):
                files, added, removed = files + 1, added + file.added, removed + file.removed
                if listed < max_bytes:
                    name = _wording.shorten(decode(file.name), _NAME_BYTES)
                    entries.append(_wording.diff_file(file.line, name, file.added, file.removed, file.status))
                    listed += len(entries[-1])
        except ValueError:
            return None
        title = Note(_wording.diff_title(files, added, removed), urgent=True, total=files, noun="file")
        return Reading(content, [title, *(Note(entry, under=title) for entry in entries)])


def _files(lines: Iterable[bytes], has_messages: bool) -> Iterator[_File]:
    """Follow each hunk by its counts, since a removed line may itself look like a header."""
    file: _File | None = None
    old = new = stray = 0
    in_header, above = False, b""
    for number, raw in enumerate(lines, 1):
        line = strip_escapes(raw)
        if file and (old > 0 or new > 0) and (sign := line[:1]) in b" +-\\\r":
            if sign == b"+":
                file.added, new = file.added + 1, new - 1
            elif sign == b"-":
                file.removed, old = file.removed + 1, old - 1
            elif sign != b"\\":
                old, new = old - 1, new - 1
            continue
        old = new = 0
        line = line.rstrip(b"\r").removeprefix(b"\xef\xbb\xbf")
        is_git, is_pair = (
            line.startswith(b"diff --git "),
            line.startswith(b"+++ ") and above.startswith(b"--- "),
        )
        if is_git or (is_pair and not in_header):
            if file:
                yield file
            file = _File(number, _git_name(line)) if is_git else _File(number - 1, _pair_name(above, line))
            in_header, stray = is_git, 0
        elif file and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
            in_header, stray = False, 0
        elif file and in_header and (opens := next(filter(line.startswith, _STATUS), None)):
            file.status = file.status or _STATUS[opens]
            has_messages |= opens == b"GIT binary"
        elif line.startswith((b"@@@", b"diff --cc")):
            raise ValueError("a merge's combined diff has other columns")
        elif (
            not has_messages
            and not line.startswith((b"Only in ", b"Binary "))
            and (stray := stray + 1) > _MAX_STRAY
        ):
            raise ValueError("not only a diff")
        above = line
    if file:
        yield file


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
