"""The lines among a listing that are no part of it: a tool's complaints, or the output of another command."""

import re
from collections.abc import Iterator

from dsh.spill_policy.preview._failures import grade, whole_lines
from dsh.spill_policy.preview._kinds.listing.forms import COMPLAINT
from dsh.spill_policy.preview._kinds.listing.scan import Line, Scan
from dsh.spill_policy.preview._pieces import Quote

_FEW = 12
_MOST_GRADED = 200
_LINE_BYTES = 300
_MESSAGE = re.compile(rb"\n(\w{2,30}+: .{0,300}\n?)")
# A path that a runner prints with its verdict, as in `tests/cart.sh FAILED`.
_VERDICT = re.compile(rb" (?:FAIL|ERROR|\.*[FE]\.* +\[)")


def is_log(scan: Scan) -> bool:
    """Tell whether so much else is there, or such a failure, that the listing is only a part of the text."""
    others = [line for _, _, line in scan.strays if not COMPLAINT.match(line)]
    if len(others) * 4 > sum(run.size for run in scan.runs) or not scan.runs:
        return True
    if not scan.form.has_hits and any(_VERDICT.search(block) for block in scan.content.blocks()):
        return True
    judged = others[:_MOST_GRADED] + others[-_MOST_GRADED:]
    return len(others) > _FEW and any(grade(line[:_LINE_BYTES]).is_error for line in judged)


def quotes(scan: Scan) -> Iterator[Quote]:
    """Yield one stray line of each sort, failures first. A message's sort is how it starts and ends."""
    sorts: dict[tuple[bytes, bytes], Line] = {}
    for line in (*scan.strays, *_later_messages(scan)):
        sorts.setdefault((line[2].partition(b":")[0], line[2].rpartition(b":")[2]), line)
    lines = list(sorts.values())[:_MOST_GRADED]
    for start, end, _ in sorted(lines, key=lambda line: -grade(line[2][:_LINE_BYTES]).signal)[:_FEW]:
        yield Quote(
            start,
            end if end - start < _LINE_BYTES else scan.content.cut_near(start + _LINE_BYTES),
            urgent=True,
        )


def _later_messages(scan: Scan) -> Iterator[Line]:
    """Yield the first message in each block that the scan did not reach."""
    for offset, block in () if scan.is_whole else whole_lines(scan.content):
        if offset + len(block) > scan.end and (found := _MESSAGE.search(b"\n" + block)):
            yield offset + found.start(), offset + found.end() - 1, found[1].rstrip()
