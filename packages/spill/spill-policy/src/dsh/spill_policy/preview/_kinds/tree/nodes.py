"""What the outline and the search need of a tree, whether its levels are marked by indents or by tags."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from typing import NamedTuple

from dsh.spill_policy.preview._kinds.plain import Plain

LABEL_BYTES = 120


class Node(NamedTuple):
    """Offsets are places in the plain text."""

    start: int
    body: int
    """Where its first line or its opening tag ends."""
    end: int


class Tree(ABC):
    def __init__(self, plain: Plain) -> None:
        self.plain = plain
        self.root = Node(0, 0, len(plain.data))
        self.end = len(plain.data)
        """Where the parse stopped."""

    @abstractmethod
    def children(self, node: Node) -> list[Node]: ...

    @abstractmethod
    def label(self, node: Node, inside: bool = True) -> str:
        """Return one line that stands for a node, with the start of its text if `inside`."""

    @abstractmethod
    def name(self, node: Node) -> tuple[int, int] | None:
        """Return the place of a name inside a node, if its first line does not tell it from its siblings."""

    def is_text(self, node: Node) -> bool:
        """Tell whether its label says enough, so that an outline need not go inside it."""
        return False

    def is_cut(self, node: Node) -> bool:
        """Tell whether a node may have more children than were read."""
        is_whole = self.plain.end == self.plain.content.size and self.end == len(self.plain.data)
        return not is_whole and node.end >= self.end

    def path(self, at: int) -> list[Node]:
        """Return the nodes that hold a place, from the top down."""
        path, children = [], self.children(self.root)
        while (after := bisect_right(children, at, key=lambda node: node.start)) and at < children[
            after - 1
        ].end:
            path.append(children[after - 1])
            children = self.children(path[-1])
        return path
