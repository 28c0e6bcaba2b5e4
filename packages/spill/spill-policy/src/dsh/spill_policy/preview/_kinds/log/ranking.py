"""Says what each line of a log is worth showing.

A failure's worth passes to the lines around it, a little less at each line, so the best lines form whole
pieces. To that is added what a line is worth for its place, such as just above a failed exit.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from math import exp
from typing import NamedTuple

from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.causes import family_of
from dsh.spill_policy.preview._failures.grading import DIGITS, Grade, Role
from dsh.spill_policy.preview._kinds.log import weights
from dsh.spill_policy.preview._kinds.log.counts import rarity
from dsh.spill_policy.preview._kinds.log.reports import NO_CAUSE, Report, wording_of
from dsh.spill_policy.preview._kinds.log.steps import Step, position_weight
from dsh.spill_policy.preview._kinds.log.terminal import Line

_LIBRARY = re.compile(
    rb"-packages/|/lib/python|<frozen |node_modules/|node:internal|/gems/|/vendor/|/rustc/"
    rb"|at (?:java|jdk|sun|org\.junit|System)\."
)
_LETTER = re.compile(rb"[A-Za-z\x80-\xff]")
_CONTINUING = (Role.DETAIL, Role.FRAME, Role.BLANK, Role.BOOKKEEPING)
_ALL_PASSED = Grade(Role.TOTALS)
_ID_DIGITS = 4  # a line with this many digits may hold an id
_FEW = 3  # a line is routine if more than this many are like it
_LONG_LINE = 120


class Ranking(NamedTuple):
    worths: list[float]
    routine: list[bool]
    """For each line, whether it tells nothing new."""
    firsts: list[Report]
    """The best report of each cause, best first."""
    repeats: list[Report]


def rank(
    lines: list[Line],
    grades: list[Grade],
    reports: list[Report],
    counts: Mapping[bytes, int],
    steps: list[Step],
) -> Ranking:
    """Rank the lines. `counts` says how often each cause occurs in the whole log."""
    own = [0.0] * len(lines)
    families = Counter(family_of(report.cause) for report in reports)
    firsts: dict[bytes, Report] = {}
    repeats: list[Report] = []
    wordings: set[tuple[bytes, ...]] = set()
    for worth, report in sorted(_report_worths(lines, grades, reports, steps), key=lambda pair: -pair[0]):
        if firsts.setdefault(report.cause, report) is not report:
            repeats.append(report)
            worth *= weights.REPEAT
        worth *= rarity(max(counts[report.cause], families[family_of(report.cause)]))
        if (wording := wording_of(report, lines)) not in wordings:
            wordings.add(wording)
            for index in report.lines:
                own[index] = max(own[index], worth * _brevity(lines[index]))

    routine = _routine(lines, grades, own)
    down, up = _spread_down(lines, grades, routine, own), _spread_up(lines, grades, routine, own)
    worths = _by_place(lines, grades, steps)
    in_library = False
    for index, (line, graded) in enumerate(zip(lines, grades, strict=True)):
        # Python quotes a line of source under each frame.
        if graded.role is not Role.DETAIL or own[index]:
            in_library = graded.role is Role.FRAME and _LIBRARY.search(line.text) is not None
        if index and routine[index] and all(routine[index - 1 : index + 2]):
            worths[index] *= weights.ROUTINE
        worths[index] += max(down[index], up[index])
        if not own[index]:
            is_copy = index > 0 and line.text == lines[index - 1].text
            worths[index] *= 0 if is_copy else _brevity(line) * (weights.LIBRARY if in_library else 1)
    return Ranking(worths, routine, sorted(firsts.values(), key=lambda report: -own[report.message]), repeats)


def lines_in(step: Step, lines: list[Line]) -> range:
    """Return the indexes of a step's lines, up to its verdict."""
    first = bisect_right(lines, step.start, key=lambda line: line.end)
    return range(first, bisect_left(lines, step.end + 1, key=lambda line: line.start))


def _report_worths(
    lines: list[Line], grades: list[Grade], reports: list[Report], steps: list[Step]
) -> list[tuple[float, Report]]:
    """Return what each report is worth for its signal and its place."""
    totals = [index for index, graded in enumerate(grades) if graded.role in (Role.TOTALS, Role.VERDICT)]
    causes = {NO_CAUSE}
    worths = []
    for report in reports:
        line = lines[report.message]
        worth = report.signal * position_weight(line.start, steps)
        at = bisect_left(totals, report.message)
        # Other totals may be among the lines that were not read.
        all_read = at < len(totals) and lines[totals[at]].number - line.number <= totals[at] - report.message
        if all_read and grades[totals[at]] == _ALL_PASSED:
            worth *= weights.BEFORE_PASS
        elif report.signal == signals.ERROR and steps[0].holds(line.start) and report.cause not in causes:
            causes.add(report.cause)
            worth *= 1 + (weights.FIRST - 1) / (len(causes) - 1)
        worths.append((worth, report))
    return worths


def _brevity(line: Line) -> float:
    return 1.0 if len(line.text) <= _LONG_LINE else float((len(line.text) / _LONG_LINE) ** -weights.LONG)


def _routine(lines: list[Line], grades: list[Grade], own: list[float]) -> list[bool]:
    """Find the lines that say nothing new: progress, passed tests, and messages that keep recurring."""
    shapes = [_shape(line.text) for line in lines]
    common = {shape for shape, count in Counter(shapes).items() if count > _FEW and _LETTER.search(shape)}
    return [
        graded.role is Role.ROUTINE
        or graded == _ALL_PASSED
        or (shape in common and not worth and graded.role not in _CONTINUING)
        for graded, shape, worth in zip(grades, shapes, own, strict=True)
    ]


def _shape(text: bytes) -> bytes:
    """Return the text without its numbers and hexadecimal ids. This is cruder than `cause_of`, but faster."""
    shape = text.translate(None, DIGITS)
    return shape if len(text) - len(shape) < _ID_DIGITS else shape.translate(None, b"abcdefABCDEF")


def _spread_down(
    lines: list[Line], grades: list[Grade], routine: list[bool], own: list[float]
) -> list[float]:
    """Pass each failure's worth to the lines below it."""
    shares = {
        **dict.fromkeys(_CONTINUING, weights.DOWN_DETAIL),
        **dict.fromkeys((Role.ROUTINE, Role.INFO, Role.WARNING, Role.HEADING), weights.ROUTINE),
        **dict.fromkeys((Role.VERDICT, Role.COMMAND), 0.0),
    }
    worths, worth, end, since = [], 0.0, 0, 0
    for index, (line, graded) in enumerate(zip(lines, grades, strict=True)):
        if line.start != end:
            worth = 0
        elif worth:
            is_body = since < weights.BODY_LINES and line.opens
            share = shares.get(graded.role, weights.DOWN_DETAIL if is_body else weights.DOWN_PLAIN)
            if routine[index] and routine[index - 1]:
                share = weights.ROUTINE
            worth *= share ** max(len(line.text) / weights.LINE_BYTES, 1)
        since = 0 if own[index] > worth else since + bool(line.text)
        worth, end = max(own[index], worth), line.end
        worths.append(worth)
    return worths


def _spread_up(lines: list[Line], grades: list[Grade], routine: list[bool], own: list[float]) -> list[float]:
    """Pass each failure's worth to the lines above it."""
    shares = {
        **dict.fromkeys(_CONTINUING, weights.UP_DETAIL),
        **dict.fromkeys((Role.ROUTINE, Role.INFO), weights.ROUTINE),
    }
    worths, worth, start = [0.0] * len(lines), 0.0, 0
    for index in reversed(range(len(lines))):
        if worth:
            share = shares.get(grades[index].role, weights.UP_PLAIN)
            if routine[index] and routine[index + 1]:
                share = weights.ROUTINE
            worth *= share if lines[index].end == start else 0
        worths[index] = worth = max(own[index], worth)
        start = lines[index].start
    return worths


def _by_place(lines: list[Line], grades: list[Grade], steps: list[Step]) -> list[float]:
    """Return what each line is worth for naming the job, or for being at either end of a failed step."""
    worths = [weights.COMMAND if graded.role is Role.TITLE else 0.0 for graded in grades]
    for number, step in enumerate(steps):
        inside, scale = lines_in(step, lines), weights.LATER_STEP if number else 1
        fade = weights.ENDING_BYTES if step.marked else weights.BARE_ENDING_BYTES
        # The distance counts what is shown, so that timestamps and bookkeeping do not push lines away.
        distance, start = 0, lines[inside[-1]].end if inside else 0
        for index in reversed(inside):
            line = lines[index]
            distance += start - line.end
            if distance > 8 * fade:
                break
            worths[index] += scale * weights.ENDING * exp(-distance / fade)
            distance, start = distance + (0 if line.hidden else len(line.text) + 1), line.start
        worth = scale * weights.COMMAND
        for index in inside if step.marked else ():
            if grades[index].role is Role.COMMAND:
                worths[index] += worth
                worth *= weights.DOWN_PLAIN
            elif lines[index].text and not lines[index].hidden:
                break
    return worths
