"""Counts the lines that give each cause. Unless the whole log was read, a count is a lower bound."""

from collections import Counter
from itertools import takewhile

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import STAMP, clues_in, whole_lines
from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.causes import pattern_of
from dsh.spill_policy.preview._failures.grading import Grade, Role
from dsh.spill_policy.preview._failures.scan import THOROUGH_BYTES
from dsh.spill_policy.preview._kinds.log import weights
from dsh.spill_policy.preview._kinds.log.reports import Report, cause_in

_OFTEN = 8  # retries and summaries print the true cause up to this many times
_FLOOD = 50  # lines of one cause
_WELL_COUNTED = 2000  # the scan reaches this many only where it does not give up
_MOST_FLOODS = 3
_LEAST_OPENING = 4  # a pattern that opens with fewer fixed bytes is slow to search for


def rarity(count: int) -> float:
    """Return the factor on the worth of a failure that is printed `count` times."""
    return float((1 + count // _OFTEN) ** -weights.RARITY)


def count_causes(
    content: Content, reports: list[Report], grades: list[Grade]
) -> tuple[list[Report], Counter[bytes]]:
    """Return the reports, with those that only an odd id kept out of a flood put in it, and the counts."""
    found = Counter[bytes]()
    for clue in clues_in(content):
        if clue.grade.signal >= signals.WORD and clue.grade.role is not Role.HEADING:
            stamp = STAMP.match(clue.text)
            found[cause_in(clue.text[stamp.end() :] if stamp else clue.text)] += clue.count
    # The scan gives up counting lines whose ids are not hexadecimal.
    for cause, count in found.most_common(_MOST_FLOODS):
        if count >= _FLOOD and cause.find(b"#") >= _LEAST_OPENING:
            pattern = pattern_of(cause)
            reports = [
                report._replace(cause=cause) if pattern.match(report.cause.replace(b"#", b"0")) else report
                for report in reports
            ]
            if count < _WELL_COUNTED:
                blocks = takewhile(lambda pair: pair[0] < THOROUGH_BYTES, whole_lines(content))
                found[cause] = max(count, sum(len(pattern.findall(block)) for _, block in blocks))
    # A runner's closing list repeats each cause beside the test's name, so headings are counted apart.
    read, listed = Counter[bytes](), Counter[bytes]()
    for report in reports:
        (listed if grades[report.message].role is Role.HEADING else read)[report.cause] += 1
    return reports, Counter({**listed, **(read | found)})
