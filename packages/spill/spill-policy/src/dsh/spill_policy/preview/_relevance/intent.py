"""What the host knows of the agent's aim. It is untrusted and may be huge, so only its two ends are read."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from dsh.spill_policy.preview._relevance.weights import WEIGHTS

_PREFIX_CHARS = 3000
_SUFFIX_CHARS = 1000
_MOST_VALUES = 64
# A path, a URL or a flag among the arguments says what was opened and how, not what is wanted from it.
_NOT_WANTED = re.compile(r"(?<!\S)(?:-[\w-]*|[^\s/\\]*[/\\][^\s:#]*|[\w-]+\.[a-z]{1,4}(?!\S))")


@dataclass(frozen=True, kw_only=True, eq=False)
class Intent:
    """It may hold secrets, so its `repr` is empty."""

    task: str | None = field(default=None, repr=False)
    reason: str | None = field(default=None, repr=False)
    arguments: object = field(default=None, repr=False)

    def texts(self) -> Iterator[tuple[str, float]]:
        """Yield bounded texts, each with the weight of its words."""
        yield _two_ends(self.reason), 1.0
        yield _two_ends(self.task), 1.0
        yield _NOT_WANTED.sub(" ", _two_ends("\n".join(_values(self.arguments)))), WEIGHTS.arguments


def _two_ends(text: object) -> str:
    if not isinstance(text, str):
        return ""
    if len(text) <= _PREFIX_CHARS + _SUFFIX_CHARS:
        return text
    return f"{text[:_PREFIX_CHARS]}\n{text[-_SUFFIX_CHARS:]}"


def _values(arguments: object) -> Iterator[str]:
    """Yield the outermost strings and whole numbers. The keys are only the tool's schema."""
    waiting = deque([arguments])
    for _ in range(_MOST_VALUES):
        if not waiting:
            return
        value = waiting.popleft()
        if isinstance(value, Mapping | list | tuple):
            waiting += islice(value.values() if isinstance(value, Mapping) else value, _MOST_VALUES)
        elif isinstance(value, str):
            yield _two_ends(value)
        # A small number is a limit or a page more often than an id.
        elif isinstance(value, int) and 1000 < value < 10**20:
            yield str(value)
