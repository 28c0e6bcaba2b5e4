"""The forms in which tools list files and search hits, and the scan that reads any of them.

A form's pattern matches a whole *run*: the lines in a row that belong to one folder, or for search hits to
one file. So the work done in Python grows with the folders and not with the lines.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

COMPLAINT = re.compile(rb"(?:/usr)?(?:/bin/)?(?:find|ls|tree|du|wc|[ef]?grep|rg|fd): |Binary file ")
"""Matches what a tool that lists or searches says of a file that it cannot read."""

_PATH = rb"(?:[A-Za-z]:(?=[\\/]))?[^\s:/\\]*+(?:[/\\][^\n:]*+)?"
# A file with hits has a slash or an extension, or is named like LICENSE or Makefile. A time of day is none.
_FILE = (
    rb"(?=[^\s:]*(?:[/\\]|\.[A-Za-z])|[A-Za-z]:[\\/]|[A-Z_]{6,}:\d|[A-Z]\w*file:)"
    rb"(?![^\n:]* [^\n:. ]*+:)" + _PATH
)
# grep puts dashes in place of the colons on the lines around a hit.
_CONTEXT = rb"[^\n:]*\.[a-z]+-(?![\w./-]*\.\w+:)|[^\s:]*[A-Za-z]-\d+-[^\s:/]*\s"
_COUNTED = rb"[^\n:/(]++(?::\d+|\(\d+ match(?:es)?\)) ?"
_BRANCH = rb"(?:(?:\xe2\x94\x9c|\xe2\x94\x94)\xe2\x94\x80\xe2\x94\x80|[|`]--) "
_TRUNK = rb"(?>\xe2\x94\x82|\xc2\xa0|[ ]|\|(?!-))*+"
_LONG_FORMAT = re.compile(
    rb"[-a-z][-rwxsStT]{9}\S? .*? (?:\d\d:\d\d(?::\S+ [-+]\d{4})?|\w{3} +\d\d? +\d{4}) "
)
# `find -ls` puts an inode and a count of blocks before the long format.
_LONG_COLUMNS = rb"(?: *+\d++ ++\d++ )?[-a-z][-rwxsStT]{9}\S?(?: ++\S++){4} ++\w{3} ++\d\d? ++[\d:]{4,5} "
_SIZED = rb" *+\d++(?:[.,]\d++)?[KMGT]?(?:\t|(?: ++\d++){0,2} )"


class Run(NamedTuple):
    key: bytes
    """A folder with its final slash, or for search hits a file."""
    start: int
    end: int
    size: int
    """How many paths or hits it holds."""


class Form:
    """One path on each line, as from `find`, `git ls-files` and `rg -l`."""

    has_hits = False
    repeats_key = True
    """Whether each line names its folder or file."""
    pattern = re.compile(
        rb"^(?:((?:[A-Za-z]:)?[^\s:/\\<]*+[/\\](?>(?>[^\n:/\\]|:\S)*+[/\\](?! ?\n)){0,64}+)"
        rb"(?>[^\n:/\\]++|:[^\s\d])*+[/\\]? ?\n(?>\1[^\n:/\\]++[/\\]? ?\n)*+|(?>[^\s:/\\<]++ ?\n)++)",
        re.MULTILINE,
    )
    filler = re.compile(rb"\s*$")
    """Matches a line between runs that is still part of the form."""

    def runs(self, data: bytes) -> Iterator[Run]:
        """Yield the runs in some whole lines, which follow those of the last call."""
        for match in self.pattern.finditer(data):
            yield Run(match[1] or b"", *match.span(), match[0].count(b"\n"))

    def entry(self, key: bytes, line: bytes) -> bytes:
        """Return the whole path that a line of a run names, or the hit without its file, or nothing."""
        return line.rstrip()

    def is_context(self, key: bytes, line: bytes) -> bool:
        """Tell whether a line only stands next to a hit."""
        return self.has_hits and line.removeprefix(key).lstrip(b"0123456789").startswith(b"-")


class _Sections(Form):
    """A title line, and under it lines that do not repeat it."""

    repeats_key = False
    _key: bytes | None = None
    _entries: re.Pattern[bytes]

    def runs(self, data: bytes) -> Iterator[Run]:
        for match in self.pattern.finditer(data):
            if match[1]:
                self._key = match[1] + b"/" * (not self.has_hits and not match[1].endswith(b"/"))
            elif data.endswith((b"\n\n", b"\n \n"), 0, match.start()):
                self._key = None
            if self._key is not None:
                yield Run(self._key, *match.span(), len(self._entries.findall(match[0])))


class _Folders(_Sections):
    """`ls -R`, short or long."""

    pattern = re.compile(
        rb"^(?:([^\s:]++(?:/[^\n:]*+)?): ?\n|(?=[^\s:]))(?>(?!.*: |.*:$)\S.*\n)*+(?<=\n)", re.MULTILINE
    )
    _entries = re.compile(rb"^(?!total [\d.]+[KMG]? ?$|.*: ?$|(?:.* )?\.\.?/? ?$)\S", re.MULTILINE)

    def entry(self, key: bytes, line: bytes) -> bytes:
        if not self._entries.match(line):
            return b""
        if long := _LONG_FORMAT.match(line):
            line = line[long.end() :].partition(b" -> ")[0]
        return key + line.rstrip()


class _Branches(Form):
    """`tree`."""

    repeats_key = False

    pattern = re.compile(
        rb"^(" + _TRUNK + rb")" + _BRANCH + rb"(.*\n(?>\1" + _BRANCH + rb".*\n)*+)", re.MULTILINE
    )
    filler = re.compile(rb"\s*$|\d+ director(?:y|ies)|\S+ ?$")
    _start = re.compile(_TRUNK + _BRANCH + rb"(?:\[[^\]]*\]  )?")
    _indent = 4

    def __init__(self) -> None:
        self._folders = [b""]
        """At each depth, the last entry, which is the folder of any deeper ones."""

    def runs(self, data: bytes) -> Iterator[Run]:
        end = 0
        for match in self.pattern.finditer(data):
            depth = len(match[1].decode()) // self._indent
            above = b"" if depth else data[end : match.start()].rstrip().rpartition(b"\n")[2]
            if above and b" " not in above:
                self._folders = [above.rstrip(b"/") + b"/"]
            if depth < len(self._folders):
                key, last = self._folders[depth], match[0][:-1].rpartition(b"\n")[2]
                self._folders[depth + 1 :] = [self.entry(key, last).rstrip(b"/")[:4096] + b"/"]
                yield Run(key, *match.span(), match[0].count(b"\n"))
            end = match.end()

    def entry(self, key: bytes, line: bytes) -> bytes:
        start = self._start.match(line)
        return key + line[start.end() :].partition(b" -> ")[0].rstrip() if start else b""


class _Bullets(_Branches):
    """A nested list whose folders end with a slash, as some agents' tools write."""

    pattern = re.compile(rb"^( *+)- (.*\n(?>\1- .*\n)*+)", re.MULTILINE)
    filler = re.compile(rb"\s*$")
    _start = re.compile(rb" *+- ")
    _indent = 2


class _Hits(Form):
    """`file:12:text` or `file:text`, as from `grep -r` and `rg`, with or without the lines around."""

    has_hits = True
    pattern = re.compile(
        rb"^(?!" + _CONTEXT + rb")(" + _FILE + rb"):(?!//)"
        rb"(?:\d+:.*\n(?>\1(?::|-\d+-).*\n|-- ?\n)*+|.*\n(?>\1[:-].*\n|-- ?\n)*+)",
        re.MULTILINE,
    )
    filler = re.compile(rb"\s*$|--|" + _CONTEXT + rb"|[^\s:]*/[^\s:]*-")

    def runs(self, data: bytes) -> Iterator[Run]:
        for match in self.pattern.finditer(data):
            yield Run(match[1], *match.span(), 1 + match[0].count(b"\n" + match[1] + b":"))

    def entry(self, key: bytes, line: bytes) -> bytes:
        return line[len(key) + 1 :] if line.startswith(key) else b""


class _Counts(Form):
    """`file:12` as from `grep -c`, or `file (12 matches)`. Files with no hit are counted, but not offered."""

    pattern = re.compile(
        rb"^((?>[^\n:/]*+/)*+)" + _COUNTED + rb"\n(?>\1" + _COUNTED + rb"\n)*+", re.MULTILINE
    )

    def entry(self, key: bytes, line: bytes) -> bytes:
        return b"" if line.rstrip().endswith(b":0") else line.rstrip()


class _LongPaths(Form):
    """`find -ls`, and `ls -l` of whole paths."""

    pattern = re.compile(
        rb"^%s((?>[^\n/>]*+/)*+).*\n(?>%s\1[^\n/>]++(?:>.*)?\n)*+" % (_LONG_COLUMNS, _LONG_COLUMNS),
        re.MULTILINE,
    )
    _columns = re.compile(_LONG_COLUMNS)

    def entry(self, key: bytes, line: bytes) -> bytes:
        columns = self._columns.match(line)
        return line[columns.end() :].partition(b" -> ")[0].rstrip() if columns else b""


class Sizes(Form):
    """A number and a path, as from `du` and `wc`."""

    pattern = re.compile(rb"^()(?>" + _SIZED + rb"(?:[^\s:/]*+/[^\n\t:]*+|\S++ ?)\n)++", re.MULTILINE)


class _HitsUnderFiles(_Sections):
    """A file, and under it `12:text`, as `rg --heading`, `ag` and `ack` write."""

    has_hits = True
    pattern = re.compile(
        rb"^(?:(?!\d+[:-])(" + _PATH + rb"(?<! )) ?\n)?(?>\d+[:-].*\n(?:-- ?\n)?)++", re.MULTILINE
    )
    filler = re.compile(rb"\s*$|--")
    _entries = re.compile(rb"^\d+:", re.MULTILINE)

    def entry(self, key: bytes, line: bytes) -> bytes:
        return line if line[:1].isdigit() and line.rstrip() != key else b""


# What must be in the first bytes before a form is tried on the opening lines.
_SIGN_BYTES = 2048
_SIGNS: tuple[tuple[type[Form], re.Pattern[bytes]], ...] = (
    # `npm ls` and `cargo tree` draw the same branches, but for packages with versions.
    (_Branches, re.compile(rb"(?:\n" + _TRUNK + _BRANCH + rb"(?!.*(?:@| v|:)\d).*){5}")),
    (
        _Folders,
        re.compile(
            rb"(?:\A(?:\n.*){0,3}?|\n ?)\n(?:\.|[^\s:]*/[^\n:]*|[\w.-]+(?=: ?\n(?:\S.*\n)* ?\n\S+/)): ?\n"
        ),
    ),
    (_LongPaths, re.compile(rb"(?:\n" + _LONG_COLUMNS + rb"[^\n/>]*+/.*){3}")),
    (Sizes, re.compile(rb"(?:\n" + _SIZED + rb"[^\s:/]*+(?:/|\.[a-z]).*){5}")),
    (_Bullets, re.compile(rb"\A(?:\n.*){0,3}?\n- [^\s:]*/ ?(?:\n +- [^\n:]+(?=\n)){4}")),
    (_HitsUnderFiles, re.compile(rb"\n[^\s:]*[./][^\s:]* ?\n\d+[:-]")),
    (_Counts, re.compile(rb"(?:\n(?=[^\s:]*[./])(?>[^\n:/]*+/)*+" + _COUNTED + rb"(?=\n)){5}")),
    (_Hits, re.compile(rb"\n(?!/[/*])(?:[A-Za-z]:)?[^\s:./\\]*+[./\\][^\n:]*+:")),
    (Form, re.compile(rb"(?:\n(?!/[/*])(?:[A-Za-z]:)?[^\s:/\\<]*+[/\\].*){3}")),
)
# A compiler or a linter puts one space after the place. grep puts none.
_DIAGNOSTIC = re.compile(rb"\n[^\s:]+(?::\d+)*: [^\s*]|\n[^\s:]+::")
# A line that is more than a path: `[3/90] cart.o`, `tests/cart.py ..F`, or a table's row.
_REMARK = re.compile(rb"\n(?:[\[(]?\d+/\d.*? \S|\S+ ++\S(?!.*\.\w+ ?\n|.*/.*/)|.*[\t|;]|.*,\S)")


def form_of(opening: bytes) -> Form | None:
    """Return the form that nearly all of a text's opening lines have."""
    text, lines = b"\n" + opening, opening.count(b"\n")
    for make, sign in _SIGNS:
        if sign.search(text, 0, _SIGN_BYTES) and _fits(make(), opening, min(max(lines // 10, 3), lines // 3)):
            odd = _DIAGNOSTIC if make.has_hits else _REMARK if make is Form else None
            return None if odd and len(odd.findall(text)) * 2 > lines else make()
    return None


def _fits(form: Form, data: bytes, most_strays: int) -> bool:
    end = 0
    for run in chain(form.runs(data), [Run(b"", len(data), 0, 0)]):
        for line in data[end : run.start].splitlines():
            most_strays -= not (form.filler.match(line) or COMPLAINT.match(line))
            if most_strays < 0:
                return False
        end = run.end
    return True
