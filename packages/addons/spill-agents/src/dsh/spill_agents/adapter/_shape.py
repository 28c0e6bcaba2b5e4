"""How an adapter says where the text is in its framework's results.

A `Shape` splits a result into blocks, and marks those that the model reads as `Text`. After the policy has
replaced the texts, the same shape joins the blocks into a result again. Images and metadata pass through.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeAlias, TypeVar

Output = TypeVar("Output")


@dataclass(frozen=True)
class Text:
    """A block of a result that the model reads as text."""

    text: str
    rebuild: Callable[[str], object] = str
    """Makes the framework's block for a text that replaces this one."""
    is_json: bool = False
    """JSON is saved apart from the plain text beside it, so that it can be queried."""

    @classmethod
    def from_json(
        cls, value: object, rebuild: Callable[[str], object] = str, *, default: Callable[[Any], object] = str
    ) -> Self:
        """Return a structured value as JSON. `default` converts a part that has no JSON form."""
        return cls(json.dumps(value, ensure_ascii=False, default=default), rebuild, is_json=True)


Channels: TypeAlias = Mapping[str, Sequence[Any]]
"""A result's blocks, grouped by where they go, such as `stdout` and `stderr`. Most have only `result`.

The texts of one channel are saved together, and its name labels the artifact.
"""


class Shape(ABC, Generic[Output]):
    """How one type of result is split into blocks and joined again."""

    @abstractmethod
    def split(self, output: Output) -> Channels:
        """Return the blocks: a `Text` for what the model reads, and the framework's own for the rest."""

    @abstractmethod
    def join(self, output: Output, channels: Channels) -> Output:
        """Return a copy of `output` with these blocks. Each `Text` has been rebuilt or left out."""

    def as_sent(self, output: Output) -> list[str]:
        """Return the texts that the caps apply to. Override it if the framework quotes or wraps them."""
        return [b.text for blocks in self.split(output).values() for b in blocks if isinstance(b, Text)]


class AnyValue(Shape[Any]):
    """A string, or a value that the model gets as JSON. The replacement is a string."""

    def split(self, output: Any) -> Channels:
        return {"result": [Text(output) if isinstance(output, str) else Text.from_json(output)]}

    def join(self, output: Any, channels: Channels) -> Any:
        return channels["result"][0]
