"""Failures inside JSON: records that report one, and the events that led to it.

The stored bytes are searched, so a failure is found however far into the text it is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._failures import cause_of, whole_lines
from dsh.spill_policy.preview._kinds.json import wording
from dsh.spill_policy.preview._kinds.json.document import Document
from dsh.spill_policy.preview._kinds.json.records import Records
from dsh.spill_policy.preview._pieces import Note, Piece, Quote
from dsh.spill_policy.text import encode

_MOST_SHOWN = 8
_MOST_FOUND = 2000
_MOST_TRIED = 20_000
_EXCERPT_BYTES = 600
_NEIGHBOURS = (-1, -2, -3, 1)
_USUAL_BYTES = 16 * 1024
_REACH = 160

# These see the text in lower case, with `'` as `"`. A quote has a backslash if the JSON is in a string.
_IS = rb'\\?": ?'
_SIGN = re.compile(
    rb'"(?:(?:err(?:or|ored)?|fail(?:ed|ure|ing)?|fatal|crit(?:ical)?|panic|timed_out)\\?"(?! ?:)(?P<status>)'
    rb'|(?:error|exception|failure)(?:_?(?:message|msg|reason))?s?%s\[?(?:\{\s*+\\?"|\\?"[^"\\])'
    % _IS
    + rb"|(?:error|failed|fatal|panic): (?P<text>)|traceback \((?P<trace>)"
    rb"|ok%sfalse|success%sfalse|is_?error%strue"
    % (_IS, _IS, _IS)
    + rb"|level%s[56]0\b" % _IS  # Pino's levels are numbers
    + rb"|status(?:_?code)?%s5\d\d\b|exit_?code%s[1-9])" % (_IS, _IS)
)
# A status such as `CREATE_FAILED`. As a branch of the pattern above, it would slow that down.
_STATUS_END = re.compile(rb'_fail(?:ed|ure)\\?"(?! ?:)(?P<status>)')
_STATUS_KEY = re.compile(
    rb"(?:level(?:name)?|lvl|severity|status|state|outcome|result|conclusion|phase|action|event)"
    rb'%s\\?(?:"\w++)?\Z' % _IS
)
_MESSAGE_KEY = re.compile(rb'(?:"(?:log|msg|message|output|stderr|text|line)%s|[\[,]\s*)\\?\Z' % _IS)
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LOWER = bytes.maketrans(b"'" + bytes(range(65, 91)), b'"' + bytes(range(97, 123)))


def failed_records(document: Document, records: Records, title: Note) -> Iterator[Piece]:
    """Yield one record for each cause of failure, the rarest first, and then the others."""
    found = list(islice(_signs(document.content), _MOST_FOUND))
    counts = Counter(cause for _, _, cause in found)
    firsts = {cause: offset for offset, _, cause in reversed(found)}
    best = sorted(found, key=lambda sign: (firsts[sign[2]] != sign[0], counts[sign[2]], sign[0]))
    # A record may have several signs, but only one under each key.
    least = max(Counter(key for _, key, _ in found).values(), default=0)
    heading = Note(wording.failures(least) if least > 1 else "", -1, under=title, urgent=True)
    shown: dict[int, bytes] = {}
    for offset, key, _ in best[:_MOST_SHOWN]:
        for place in (offset, *_unusual_neighbours(document, offset)):
            piece = next(iter(records.around(place, in_any_key=True)), None)
            if piece is None and place == offset:
                # It lies past the limit on work.
                yield Quote(
                    *map(document.content.cut_near, (place - _REACH // 2, place + _REACH)), urgent=True
                )
            elif isinstance(piece, Note) and not _repeats(shown.get(piece.start), key, place == offset):
                shown[piece.start] = shown.get(piece.start, b"") + encode(piece.text).lower()
                owner = piece.under and replace(piece.under, under=heading)
                yield replace(piece, under=owner or heading, urgent=True)


def _repeats(shown: bytes | None, key: bytes, is_sign: bool) -> bool:
    """A record is shown again only for a sign that its first note left out, as a message beside a status."""
    return shown is not None and (not is_sign or key.strip(b'\\": [,') in shown)


def _signs(content: Content) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield the offset of each sign of failure, its key, and its cause."""
    tried, causes = 0, dict[bytes, bytes]()
    for offset, block in whole_lines(content):
        text = block.translate(_LOWER)
        for sign in chain(_SIGN.finditer(text), _STATUS_END.finditer(text)):
            if (tried := tried + 1) > _MOST_TRIED:
                return
            at = sign.start()
            key = sign[0].partition(b":")[0]
            if sign.lastgroup:
                before = (_STATUS_KEY if sign.lastgroup == "status" else _MESSAGE_KEY).search(
                    text, max(at - 40, 0), at
                )
                if not before:
                    continue
                key = before[0].partition(b":")[0]
            opening = text[max(at - _REACH, 0) : at].rpartition(b"{")[2]
            words = (opening + text[at : at + _REACH].partition(b"}")[0]).translate(_ZEROS)
            yield offset + at + 1, key, causes.get(words) or causes.setdefault(words, cause_of(words))


def _unusual_neighbours(document: Document, offset: int) -> Iterator[int]:
    """Yield offsets in the events next to a failed one, if they are unlike the first events of the text."""
    content, trail = document.content, document.trail(offset)
    if not document.is_sequence or len(trail) < 2:
        return
    first, last = content.line_at(trail[1].start), content.line_at(trail[1].end - 1)
    for step in _NEIGHBOURS if first == last else ():
        if 1 <= first + step <= content.line_count:
            start = content.line_start(first + step)
            line = content.read(start, _EXCERPT_BYTES).partition(b"\n")[0]
            if _usual_events(content).count(cause_of(line)) < 2:
                # The message is most often the longest string.
                message = max(line.split(b'"'), key=len)
                yield start + line.find(message)


@once_per_content
def _usual_events(content: Content) -> bytes:
    return cause_of(content.read(0, _USUAL_BYTES))
