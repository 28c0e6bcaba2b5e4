"""Puts a log's lines in the order in which they are offered, with a count for each cause that recurs.

The verdict, the closing totals and the best few causes come first. Then come the lines by their worth, except
that every cause comes before the first repeat of any. Last come the other lines that say something new.
Routine lines are not offered at all, so a preview may end well short of its budget.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import weights as signals
from dsh.spill_policy.preview._failures.grading import Grade, Role
from dsh.spill_policy.preview._kinds.log import weights
from dsh.spill_policy.preview._kinds.log.counts import count_causes
from dsh.spill_policy.preview._kinds.log.ranking import Ranking, lines_in, rank
from dsh.spill_policy.preview._kinds.log.reports import NO_CAUSE, Report, find_reports
from dsh.spill_policy.preview._kinds.log.steps import Step
from dsh.spill_policy.preview._kinds.log.terminal import Line
from dsh.spill_policy.preview._pieces import Note, Piece, Quote

_WORD = re.compile(rb"[\w\x80-\xff]")
_TOTALS_LINES = 2  # Jest counts suites and tests on a line each
_LEADING_CAUSES = 3
_MOST_COUNTS = 6
_MANY = 20  # lines with a mere failure word get a count only if there are more than this
_CAUSE_BYTES = 80  # beside its count
_SURE_SHARE = 0.8  # of the budget: lines up to here will fit, whatever their markers take
_RUN_BYTES = 500  # spare lines are offered in runs of this size ...
_SMALL_BUDGET = 2048  # ... but singly at first, in case a token cap makes the budget small


def offer(
    content: Content, lines: list[Line], grades: list[Grade], steps: list[Step], max_bytes: int
) -> list[Piece]:
    """Return the pieces of a log, best first."""
    reports, counts = count_causes(content, find_reports(lines, grades), grades)
    ranking = rank(lines, grades, reports, counts, steps)
    causes = [report for report in ranking.firsts if _is_cause(report, lines, steps)]
    closing = _closing_lines(lines, grades, steps[0])
    required = {*closing, *(report.message for report in causes)}
    best = dict.fromkeys(closing + _best_lines(ranking, causes), True)
    spare = _spare_lines(lines, grades, ranking.routine, steps[0])
    order = [index for index in best | spare if lines[index].text and not lines[index].hidden]
    filled = dict(zip(order, accumulate(len(lines[index].text) + 1 for index in order), strict=True))

    sure = _SURE_SHARE * max_bytes
    shown = Counter(report.cause for report in reports if filled.get(report.message, sure) < sure)
    floods = [
        report for report in ranking.firsts if report.signal == signals.WORD and counts[report.cause] > _MANY
    ]
    recurring = [report for report in causes + floods if counts[report.cause] > max(shown[report.cause], 1)]
    counted = {report.message: report.cause for report in recurring[:_MOST_COUNTS]}
    is_whole = sum(line.end - line.start for line in lines) == content.size
    urgent = steps[0].marked or any(report.signal >= signals.WORD for report in reports)

    pieces: list[Piece] = []
    for index in order:
        line = lines[index]
        # A row of carets or dashes is not worth a gap marker of its own.
        has_word = _WORD.search(line.text) is not None
        if index in best:
            urgent = urgent and (index in required or ranking.worths[index] >= weights.URGENT)
            pieces.append(quote := Quote(line.start, line.end, urgent=urgent, alone=has_word))
            if cause := counted.get(index):
                text = _count_text(counts[cause], is_whole, line.number, cause)
                pieces.append(Note(text, line.start, line.end, under=quote, urgent=urgent))
        elif not (_SMALL_BUDGET < filled[index] < sure and _join_to_last(pieces, line)):
            pieces.append(Quote(line.start, line.end, alone=has_word and spare[index]))
    return pieces


def _is_cause(report: Report, lines: list[Line], steps: list[Step]) -> bool:
    """Tell whether a report is a plain error with a message, in a step that failed."""
    in_step = any(step.holds(lines[report.message].start) for step in steps)
    return in_step and report.cause != NO_CAUSE and report.signal == signals.ERROR


def _best_lines(ranking: Ranking, causes: list[Report]) -> list[int]:
    best = [index for index, worth in enumerate(ranking.worths) if worth >= weights.LEAST]
    best.sort(key=lambda index: -ranking.worths[index])
    repeats = {
        index
        for report in ranking.repeats
        if report.signal == signals.ERROR and report.cause != NO_CAUSE
        for index in report.lines
    }
    first_repeat = next((at for at, index in enumerate(best) if index in repeats), len(best))
    messages = [report.message for report in causes]
    return messages[:_LEADING_CAUSES] + best[:first_repeat] + messages + best[first_repeat:]


def _closing_lines(lines: list[Line], grades: list[Grade], step: Step) -> list[int]:
    """Return a step's last line, and its last totals: those that count failures, if any do."""
    inside = lines_in(step, lines)
    totals = [index for index in inside if grades[index].role is Role.TOTALS]
    closing = [index for index in totals if grades[index].signal][-_TOTALS_LINES:] or totals[-1:]
    return [*inside[-1:], *closing]


def _spare_lines(lines: list[Line], grades: list[Grade], routine: list[bool], step: Step) -> dict[int, bool]:
    """Return what may fill spare room: the failed step from its end, or else the log from both ends.

    With each index comes whether the line is worth a gap marker of its own, as the edge of a run is.
    """
    new: set[int] = set()
    skipping = False
    for index in lines_in(step, lines):
        if grades[index].role not in (Role.DETAIL, Role.FRAME, Role.BLANK):
            skipping = routine[index] or lines[index].hidden
        if not skipping:
            new.add(index)

    def distance(index: int) -> tuple[int, int]:
        to_end = step.end - lines[index].end
        return to_end if step.marked else min(to_end, lines[index].start), index

    return {index: index - 1 not in new or index + 1 not in new for index in sorted(new, key=distance)}


def _join_to_last(pieces: list[Piece], line: Line) -> bool:
    """Add a line to one of the last two quotes if it adjoins it, since each piece costs the composer time."""
    for at, piece in enumerate(pieces[-2:], max(len(pieces) - 2, 0)):
        adjoins = isinstance(piece, Quote) and (piece.end == line.start or piece.start == line.end)
        if adjoins and piece.end - piece.start < _RUN_BYTES:
            pieces[at] = replace(piece, start=min(piece.start, line.start), end=max(piece.end, line.end))
            return True
    return False


def _count_text(count: int, is_exact: bool, line: int, cause: bytes) -> str:
    message = _wording.shorten(cause.decode(), _CAUSE_BYTES)
    return f"{'' if is_exact else 'At least '}{count} lines like line {line}: {message}"
