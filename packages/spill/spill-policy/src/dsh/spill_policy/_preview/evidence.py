"""Chooses the parts of a log to read closely, and says what each line there is worth."""

from collections import Counter
from math import exp
from typing import NamedTuple

from dsh.spill_policy._preview import tuning
from dsh.spill_policy._preview.content import Content
from dsh.spill_policy._preview.grading import DIGITS, Grade, grade
from dsh.spill_policy._preview.scan import Clue
from dsh.spill_policy._preview.terminal import Line, read_lines
from dsh.spill_policy._preview.tuning import Role

_STUDIED = 128 * 1024  # bytes that are read closely, unless the budget calls for more
_CELL = 1024  # the unit in which they are chosen
_STEP_REACH = 8 * 2**20
_MAX_STEPS = 4


class Step(NamedTuple):
    """The offsets of a command that failed. In a log that names none, the whole log is one."""

    start: int
    end: int


def failed_steps(content: Content, clues: list[Clue]) -> list[Step]:
    ends = _places(clues, Role.VERDICT) or _places(clues, Role.ALERT)[-1:]
    return [Step(_step_start(content, end), end) for end in ends[:_MAX_STEPS]] or [Step(0, content.size)]


def _places(clues: list[Clue], role: Role) -> list[int]:
    return sorted({at for clue in clues if clue.grade.role is role for at in (clue.first, clue.last)})


def _step_start(content: Content, end: int) -> int:
    for stop in range(end, max(end - _STEP_REACH, 0), -_STUDIED):
        start = max(stop - _STUDIED - 32, 0)
        data = content.read(start, stop - start)
        if (at := max(data.rfind(opening) for opening in tuning.STEP_OPENINGS)) >= 0:
            return start + at
    return 0


def _standing(offset: int, steps: list[Step]) -> float:
    """How likely a failure at this offset is to be the one that ended the run."""
    weights = tuning.WEIGHTS
    for number, step in enumerate(steps):
        if step.start <= offset <= step.end:
            near = weights.far + (1 - weights.far) * exp((offset - step.end) / weights.far_bytes)
            return near * (weights.later_step if number else 1)
    return weights.other_step


def study(content: Content, clues: list[Clue], steps: list[Step], budget: int) -> list[Line]:
    """Read the two ends, the ends of the failed steps, and what surrounds the best clues."""
    if content.size <= _STUDIED:
        return read_lines(content, 0, content.size)
    cells: set[int] = set()

    def add(start: int, end: int) -> None:
        cells.update(range(max(start, 0) // _CELL, min(end, content.size - 1) // _CELL + 1))

    reach = max(2 * budget, 8 * _CELL)
    add(0, reach // 2)
    add(content.size - reach, content.size)
    # If the first line is a progress bar, what it shows is at its end.
    first_end = _first_line_end(content)
    add(first_end - _CELL, first_end + _CELL)
    for number, step in enumerate(steps):
        add(step.start - _CELL // 4, step.start + _CELL)
        add(step.end - reach // (number + 1), step.end + _CELL)
    places = [
        (clue.grade.signal * _standing(at, steps) * _rarity(clue.count), at)
        for clue in clues
        for at in {clue.first, clue.last}
    ]
    limit = len(cells) + max(_STUDIED - 3 * reach, 2 * reach) // _CELL
    for rank, (_, at) in enumerate(sorted(places, key=lambda place: (-place[0], place[1]))):
        if len(cells) >= limit:
            break
        after = max(reach // (rank + 2), 2 * _CELL)
        add(at - after // 2, at + after)

    starts = sorted(cell for cell in cells if cell - 1 not in cells)
    ends = sorted(cell + 1 for cell in cells if cell + 1 not in cells)
    return [
        line
        for start, end in zip(starts, ends, strict=True)
        for line in read_lines(content, start * _CELL, min(end * _CELL, content.size))
    ]


def _first_line_end(content: Content) -> int:
    offset = 0
    for block in content.blocks():
        if (at := block.find(b"\n")) >= 0:
            return offset + at
        offset += len(block)
    return offset


def grade_all(lines: list[Line]) -> list[Grade]:
    known = {text: grade(text) for text in {line.text for line in lines}}
    return [known[line.text] for line in lines]


def appraise(lines: list[Line], grades: list[Grade], steps: list[Step]) -> list[float]:
    """Return the worth of each line. Zero means that it should be folded away.

    Worth falls steadily with the distance from a failure, so the best lines form whole pieces.
    """
    weights = tuning.WEIGHTS
    shapes = [line.text.translate(None, DIGITS).strip() for line in lines]
    sources = _sources(lines, grades, shapes, steps)
    worths = [
        max(below, above) + placed * (weights.routine if judged.role is Role.ROUTINE else 1)
        for below, above, placed, judged in zip(
            _spread_down(lines, grades, sources),
            _spread_up(lines, grades, sources),
            _by_place(lines, grades, steps),
            grades,
            strict=True,
        )
    ]
    failed = any(judged.signal >= weights.grave_word for judged in grades)
    for index, line in enumerate(lines):
        repeat = index > 0 and line.text == lines[index - 1].text
        alike = index > 1 and shapes[index - 2 : index + 2].count(shapes[index]) == 4
        if repeat or (alike and failed and _is_noise(grades[index])):
            worths[index] = 0
    return worths


def _is_noise(judged: Grade) -> bool:
    return not judged.signal and judged.role not in (Role.DETAIL, Role.FRAME)


def _sources(lines: list[Line], grades: list[Grade], shapes: list[bytes], steps: list[Step]) -> list[float]:
    """Return the worth of each line as a failure of its own, less what better lines already say."""
    weights = tuning.WEIGHTS
    counts = Counter(shapes)
    sources = [0.0] * len(lines)
    kinds: dict[int, tuple[bytes, float]] = {}
    for index, (line, judged, shape) in enumerate(zip(lines, grades, shapes, strict=True)):
        signal = max(judged.signal, weights.red if line.red and judged.role is not Role.ROUTINE else 0)
        if (
            counts[shape] == 1
            and index
            and shapes[index - 1]
            and counts[shapes[index - 1]] >= weights.odd_count
        ):
            signal = max(signal, weights.odd)
        if signal and not line.overwritten:
            sources[index] = signal * _standing(line.start, steps) * _rarity(counts[shape])
            sources[index] *= max(len(line.text) / weights.long_bytes, 1) ** -weights.long
            kinds[index] = shape.partition(b" ")[0], signal
    texts: set[bytes] = set()
    seen: Counter[object] = Counter()
    for index in sorted(kinds, key=lambda index: -sources[index]):
        if lines[index].text in texts:
            sources[index] *= weights.duplicate
        else:
            texts.add(lines[index].text)
            seen.update((kinds[index], shapes[index]))
        sources[index] *= (
            max(seen[kinds[index]], 1) ** -weights.same_kind * seen[shapes[index]] ** -weights.alike
        )
    return sources


def _rarity(count: int) -> float:
    return float(max(count / tuning.WEIGHTS.common_count, 1) ** -tuning.WEIGHTS.common)


def _spread_down(lines: list[Line], grades: list[Grade], sources: list[float]) -> list[float]:
    """Let each failure lend its worth to the lines that carry it on."""
    weights = tuning.WEIGHTS
    decay = {
        Role.DETAIL: weights.down_detail,
        Role.FRAME: weights.down_frame,
        Role.PLAIN: weights.down_plain,
        Role.ALERT: weights.down_plain,
        Role.BLANK: weights.down_blank,
        Role.ROUTINE: weights.down_routine,
        Role.WARNING: weights.down_routine,
    }
    worths, worth, end, since, above = [], 0.0, 0, 0, b""
    for line, judged, source in zip(lines, grades, sources, strict=True):
        if line.start != end:
            worth = 0
        elif not line.opens:
            worth *= weights.down_part
        elif line.text != above:
            role = Role.DETAIL if judged.role is Role.PLAIN and since < weights.body_lines else judged.role
            worth *= decay.get(role, 0) ** max(len(line.text) / weights.down_bytes, 1)
        since = 0 if source > worth else since + bool(line.text)
        worth, end, above = max(source, worth), line.end, line.text
        worths.append(worth)
    return worths


def _spread_up(lines: list[Line], grades: list[Grade], sources: list[float]) -> list[float]:
    """Let each failure lend its worth to the lines that lead to it."""
    weights = tuning.WEIGHTS
    decay = {
        Role.FRAME: weights.up_frame,
        Role.DETAIL: weights.up_detail,
        Role.BLANK: weights.up_blank,
        Role.ROUTINE: weights.down_routine,
    }
    worths, worth, start = [], 0.0, 0
    for line, judged, source in zip(reversed(lines), reversed(grades), reversed(sources), strict=True):
        worth = max(source, worth * decay.get(judged.role, weights.up_plain) if line.end == start else 0)
        worths.append(worth)
        start = line.start
    return worths[::-1]


def _by_place(lines: list[Line], grades: list[Grade], steps: list[Step]) -> list[float]:
    """Return what each line is worth for being near an end of the log or of a failed step."""
    weights = tuning.WEIGHTS
    # Distances count what is shown, so that timestamps and escape codes do not push lines away.
    places, place, end = [], 0, 0
    for line in lines:
        place += line.start - end + len(line.text) + 1
        places.append(place)
        end = line.end
    worths = [
        weights.opening * exp(-at / weights.opening_bytes)
        + weights.closing * exp((at - place) / weights.closing_bytes)
        + weights.filler / (1 + min(at, place - at) / weights.filler_bytes)
        + (weights.title if judged.role is Role.TITLE else 0)
        for at, judged in zip(places, grades, strict=True)
    ]
    for number, step in enumerate(steps):
        inside = [
            index for index, line in enumerate(lines) if line.end > step.start and line.start <= step.end
        ]
        scale = weights.later_step if number else 1
        for index in inside:
            worths[index] += (
                scale * weights.ending * exp((places[index] - places[inside[-1]]) / weights.ending_bytes)
            )
        if inside and step.start and grades[inside[0]].role is Role.COMMAND:
            worths[inside[0]] += scale * weights.command
    return worths
