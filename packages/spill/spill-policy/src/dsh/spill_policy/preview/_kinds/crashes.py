"""Keeps a failure from being hidden when a program's output looks like a document, a tree or binary."""

from collections.abc import Callable

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import cause_of, clues_in, has_failure
from dsh.spill_policy.preview._kinds.plain import opening
from dsh.spill_policy.preview._pieces import Quote

_MOST_LINES = 3
_RARE = 3
_REACH = 160
_SAMPLE_LINES = 80


def has_crash(content: Content, belongs: Callable[[int, bytes], bool]) -> bool:
    """Tell whether an error stands outside the text's own form. `belongs` gets an offset and a line."""
    return any(
        clue.grade.is_error and not (belongs(clue.first, clue.text) and belongs(clue.last, clue.text))
        for clue in clues_in(content)
    ) and has_failure(content)


def is_generated(content: Content) -> bool:
    """Tell whether most of the opening lines differ only in numbers and ids, as no author's would."""
    lines = [line[:_REACH] for line in opening(content).split(b"\n", _SAMPLE_LINES)[:-1] if line.strip()]
    return len(set(map(cause_of, lines))) * 2 < len(lines)


def failure_lines(content: Content, *, only_errors: bool = False) -> list[Quote]:
    """Return the few lines that most surely report a failure. A mere failure word counts if it is rare."""
    clues = [
        clue for clue in clues_in(content) if clue.grade.is_error or (clue.count <= _RARE and not only_errors)
    ]
    quotes = []
    for clue in sorted(clues, key=lambda clue: (-clue.grade.signal, clue.first))[:_MOST_LINES]:
        low = content.cut_near(clue.first - _REACH)
        start = low + content.read(low, clue.first - low).rfind(b"\n") + 1
        length = content.read(clue.first, _REACH).find(b"\n") + 1
        end = clue.first + length if length else content.cut_near(clue.first + _REACH)
        quotes.append(Quote(start, end, urgent=True))
    return quotes
