"""Lists a file's definitions with their line numbers: with signatures if they fit, or else by name."""

from collections.abc import Iterator

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._kinds.source.definitions import Definition
from dsh.spill_policy.preview._kinds.source.stretch import Stretch
from dsh.spill_policy.preview._numbering import number_of
from dsh.spill_policy.preview._pieces import Note
from dsh.spill_policy.text import decode, visible

_SIGNATURE_BYTES = 110
_DEEPEST_INDENT = 4


def outline(stretch: Stretch, max_bytes: int, *, is_whole: bool) -> Iterator[Note]:
    """Yield the outer and the longer definitions first. `stretch` starts at the text's first line."""
    found = stretch.definitions
    # Where a tool numbered the lines, its numbers are those of the file that the model will edit.
    shifts = {each.first + 1 - (number_of(stretch.stored[each.first]) or 0) for each in found}
    shift = shifts.pop() if stretch.numbered and len(shifts) == 1 else 0
    total = len(found) if is_whole else 0
    title = Note(_wording.outline(len(found), shift, is_whole), total=total, noun="definition")

    labels = [_signature(stretch.code[each.first]) for each in found[: max_bytes // 8]]
    if sum(len(label) + len("1000  \n") for label in labels) > max_bytes * 0.8 or len(labels) < len(found):
        labels = [f"{each.word} {each.name}".lstrip() for each in found]
    for each, label in sorted(zip(found, labels, strict=True), key=lambda pair: _rank(pair[0]))[
        : max_bytes // 6
    ]:
        indent = " " * min(each.depth, _DEEPEST_INDENT)
        yield Note(f"{indent}{each.first + 1 - shift} {label}", stretch.starts[each.first], under=title)


def _signature(line: bytes) -> str:
    return _wording.shorten(decode(b" ".join(visible(line[:400]).split()).rstrip(b" {:")), _SIGNATURE_BYTES)


def _rank(found: Definition) -> tuple[bool, int, int]:
    return not found.has_body, found.depth, found.first - found.last
