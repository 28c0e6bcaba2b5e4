"""Says what each line of a log is worth showing."""

from collections import Counter
from math import exp

from dsh.spill_policy.preview._failures.grading import DIGITS, Grade, Role, grade
from dsh.spill_policy.preview._failures.terminal import Line
from dsh.spill_policy.preview._failures.weights import WEIGHTS
from dsh.spill_policy.preview._kinds.log.study import Step, position_weight, rarity

_NONZERO = bytes.maketrans(b"23456789", b"11111111")


def grade_all(lines: list[Line]) -> list[Grade]:
    # Of a number, only whether it is zero matters, or an HTTP server's error.
    forms = [line.text.replace(b'" 5', b'"\n').translate(_NONZERO) for line in lines]
    known = {form: grade(line.text) for form, line in dict(zip(forms, lines, strict=True)).items()}
    grades: list[Grade] = []
    for graded in map(known.__getitem__, forms):
        under_warning = grades and grades[-1].role in (Role.WARNING, Role.WARNING_DETAIL)
        is_warning_detail = under_warning and graded.role is Role.DETAIL and graded.signal < WEIGHTS.summary
        grades.append(Grade(Role.WARNING_DETAIL, 0) if is_warning_detail else graded)
    return grades


def rank_lines(lines: list[Line], grades: list[Grade], steps: list[Step]) -> list[float]:
    """Return the worth of each line. Zero means that it should be folded away.

    Worth falls steadily with the distance from a failure, so the best lines form whole pieces.
    """
    shapes = [
        line.text.translate(None, DIGITS).strip() + b"\n" * bool(graded.signal)
        for line, graded in zip(lines, grades, strict=True)
    ]
    sources = _sources(lines, grades, shapes, steps)
    down, up = _spread_down(lines, grades, sources), _spread_up(lines, grades, sources)
    worths = _by_place(lines, grades, steps)
    routine = [graded.role is Role.ROUTINE for graded in grades]
    failed = any(graded.signal >= WEIGHTS.failure_word for graded in grades)
    for index, line in enumerate(lines):
        if index and all(routine[index - 1 : index + 2]):
            worths[index] *= WEIGHTS.routine
        worths[index] += max(down[index], up[index])
        repeat = index > 0 and line.text == lines[index - 1].text
        alike = index > 1 and shapes[index - 2 : index + 2].count(shapes[index]) == 4
        if repeat or (alike and failed and _is_noise(grades[index])):
            worths[index] = 0
    return worths


def _is_noise(graded: Grade) -> bool:
    return not graded.signal and graded.role not in (Role.DETAIL, Role.FRAME)


def _sources(lines: list[Line], grades: list[Grade], shapes: list[bytes], steps: list[Step]) -> list[float]:
    """Return the worth of each line as a failure, reduced if a better line says the same."""
    counts = Counter(shapes)
    sources = [0.0] * len(lines)
    kinds: dict[int, tuple[bytes, float]] = {}
    for index, (line, graded, shape) in enumerate(zip(lines, grades, shapes, strict=True)):
        signal = max(graded.signal, WEIGHTS.red if line.red and graded.role is not Role.ROUTINE else 0)
        above = shapes[index - 1] if index else b""
        if above and counts[shape] == 1 and counts[above] >= WEIGHTS.odd_count:
            signal = max(signal, WEIGHTS.odd)
        if signal and not line.overwritten:
            sources[index] = signal * position_weight(line.start, steps) * rarity(counts[shape])
            sources[index] *= max(len(line.text) / WEIGHTS.long_bytes, 1) ** -WEIGHTS.long
            kinds[index] = shape.partition(b" ")[0], signal
    texts: set[bytes] = set()
    seen: Counter[object] = Counter()
    for index in sorted(kinds, key=lambda index: -sources[index]):
        if lines[index].text in texts:
            sources[index] *= WEIGHTS.duplicate
        else:
            texts.add(lines[index].text)
            seen.update((kinds[index], shapes[index]))
        sources[index] *= max(seen[kinds[index]], 1) ** -WEIGHTS.same_kind
        sources[index] *= seen[shapes[index]] ** -WEIGHTS.alike
    return sources


def _spread_down(lines: list[Line], grades: list[Grade], sources: list[float]) -> list[float]:
    """Pass the worth of each failure to the lines below it, a little less at each line."""
    decay = {
        Role.DETAIL: WEIGHTS.down_detail,
        Role.WARNING_DETAIL: WEIGHTS.down_detail,
        Role.FRAME: WEIGHTS.down_frame,
        Role.PLAIN: WEIGHTS.down_plain,
        Role.ALERT: WEIGHTS.down_plain,
        Role.BLANK: WEIGHTS.down_blank,
        Role.ROUTINE: WEIGHTS.down_routine,
        Role.WARNING: WEIGHTS.down_routine,
    }
    worths, worth, end, since, above = [], 0.0, 0, 0, b""
    for line, graded, source in zip(lines, grades, sources, strict=True):
        if line.start != end:
            worth = 0
        elif not line.opens:
            worth *= WEIGHTS.down_part
        elif line.text != above:
            role = Role.DETAIL if graded.role is Role.PLAIN and since < WEIGHTS.body_lines else graded.role
            worth *= decay.get(role, 0) ** max(len(line.text) / WEIGHTS.down_bytes, 1)
        since = 0 if source > worth else since + bool(line.text)
        worth, end, above = max(source, worth), line.end, line.text
        worths.append(worth)
    return worths


def _spread_up(lines: list[Line], grades: list[Grade], sources: list[float]) -> list[float]:
    """Pass the worth of each failure to the lines above it, a little less at each line."""
    decay = {
        Role.FRAME: WEIGHTS.up_frame,
        Role.DETAIL: WEIGHTS.up_detail,
        Role.BLANK: WEIGHTS.up_blank,
        Role.WARNING_DETAIL: WEIGHTS.down_routine,
        Role.ROUTINE: WEIGHTS.down_routine,
    }
    worths, worth, start = [], 0.0, 0
    for line, graded, source in zip(reversed(lines), reversed(grades), reversed(sources), strict=True):
        worth = max(source, worth * decay.get(graded.role, WEIGHTS.up_plain) if line.end == start else 0)
        worths.append(worth)
        start = line.start
    return worths[::-1]


def _by_place(lines: list[Line], grades: list[Grade], steps: list[Step]) -> list[float]:
    """Return what each line is worth for being near an end of the log or of a failed step."""
    # Distances count what is shown, so that timestamps and escape codes do not push lines away.
    places, place, end = [], 0, 0
    for line in lines:
        place += line.start - end + len(line.text) + 1
        places.append(place)
        end = line.end
    worths = [
        WEIGHTS.opening * exp(-at / WEIGHTS.opening_bytes)
        + WEIGHTS.closing * exp((at - place) / WEIGHTS.closing_bytes)
        + WEIGHTS.filler / (1 + min(at, place - at) / WEIGHTS.filler_bytes)
        + (WEIGHTS.title if graded.role is Role.TITLE else 0)
        for at, graded in zip(places, grades, strict=True)
    ]
    for number, step in enumerate(steps):
        inside = [
            index for index, line in enumerate(lines) if line.end > step.start and line.start <= step.end
        ]
        scale = WEIGHTS.later_step if number else 1
        fade = WEIGHTS.ending_bytes if step.marked else WEIGHTS.bare_ending_bytes
        for index in inside:
            worths[index] += scale * WEIGHTS.ending * exp((places[index] - places[inside[-1]]) / fade)
        if inside and step.start and grades[inside[0]].role is Role.COMMAND:
            worths[inside[0]] += scale * WEIGHTS.command
    return worths
