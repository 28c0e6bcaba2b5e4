"""YAML, XML and indented trees: any failures, and then the top levels with their counts and places.

`indented` and `tagged` read the two forms into `nodes`, and `failures` finds what went wrong. For an intent,
the nodes that match are quoted under the first lines of their ancestors.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, islice, zip_longest

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._failures import Genre, genre_of
from dsh.spill_policy.preview._kinds.crashes import failure_lines, has_crash, is_generated
from dsh.spill_policy.preview._kinds.document.page import is_html
from dsh.spill_policy.preview._kinds.plain import Parsed, Plain, opening
from dsh.spill_policy.preview._kinds.tree import tagged
from dsh.spill_policy.preview._kinds.tree.failures import failures_in
from dsh.spill_policy.preview._kinds.tree.indented import IndentedTree, form_of, is_indented
from dsh.spill_policy.preview._kinds.tree.nodes import Node, Tree
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._wording import count

# Of a longer text, only the start is outlined, and the counts that it cuts say "at least".
_MOST_BYTES = 2**20
_SMALL_BYTES = 500  # a node up to this size is quoted whole
_MOST_ANCESTORS = 8
_DEEPEST = 40
_FAILURE_BYTES = 400  # one failure is offered for each this many bytes of budget
_HEAD_SHARE = 8  # the text's own opening gets one part in this many of the budget

# A sibling with one of these names explains a failure.
_DETAILS = ("message", "msg", "detail", "stderr")
_MOST_SIBLINGS = 20

_IN_TREE = re.compile(rb"\s|- |#|\xe2\x94")
# An accessibility snapshot is full of nameless boxes, which say nothing of what is inside.
_NAMELESS = re.compile(rb" *- (?:generic|group|listitem|rowgroup)(?: \[[^\]]*\])*:? *\n")
_KEY = re.compile(rb"[\s<-]*+([\w.-]++)")


class TreeKind:
    name = "tree"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        start = opening(content)
        parse: Callable[[Plain], Tree]
        if tagged.is_xml(content) and not is_html(start):
            tail = max(content.size - _MOST_BYTES // 8, 0)
            first, end = start.find(b"<"), tail + content.read(tail, content.size).rfind(b"</")
            if has_crash(content, lambda offset, line: first <= offset and (offset < end or b"<" in line)):
                return None
            form, parse = "XML", tagged.TaggedTree
        elif indented := form_of(start):
            if has_crash(content, lambda offset, line: bool(_IN_TREE.match(line))):
                return None
            form, parse = indented, IndentedTree
        else:
            return None
        return _TreeReading(content, Parsed(Plain(content, 0, _MOST_BYTES), parse), form, max_bytes)


class IndentedKind:
    """Any other text that is indented like a tree. Code and logs may be too, so this kind is asked last."""

    name = "tree"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        if not is_indented(opening(content)) or genre_of(content) is Genre.DOCUMENT:
            return None
        return _TreeReading(content, Parsed(Plain(content, 0, _MOST_BYTES), IndentedTree), "tree", max_bytes)


class _TreeReading(Reading):
    unit = "node"

    def __init__(self, content: Content, parsed: Parsed[Tree], form: str, max_bytes: int) -> None:
        super().__init__(content)
        self._parsed = parsed
        head = Quote(0, content.cut_near(max_bytes // _HEAD_SHARE))
        failures: list[Piece] = [*self._failures(form == "XML", max_bytes)]
        if not failures and is_generated(content):
            failures += failure_lines(content)
        self._pieces = [*failures, head, *_outline(parsed.first, form, max_bytes)]

    def around(self, offset: int) -> Sequence[Piece]:
        tree, path = self._path(offset)
        if tree is None or not path:
            return super().around(offset)
        stored, at = tree.plain.stored, tree.plain.local(offset)
        depth = next((depth for depth, node in enumerate(path) if _size(node) <= _SMALL_BYTES), len(path) - 1)
        node, above = path[depth], _ancestors(tree, path[:depth])
        if _size(node) <= _SMALL_BYTES:
            return [Quote(stored(node.start), stored(node.end), under=above, name=_key(tree, node))]
        if at < node.body and node.body - node.start <= _SMALL_BYTES:
            end = self.content.cut_near(stored(node.start + _SMALL_BYTES))
            return [
                Quote(stored(node.start), max(end, stored(node.body)), under=above, name=_key(tree, node))
            ]
        above = _ancestors(tree, path) if at >= node.body else above
        return [Quote(part.start, part.end, under=above) for part in super().around(offset)]

    def _path(self, offset: int) -> tuple[Tree | None, list[Node]]:
        tree = self._parsed.holding(offset)
        return tree, tree.path(tree.plain.local(offset)) if tree else []

    def _failures(self, is_xml: bool, max_bytes: int) -> Iterator[Note]:
        """Yield each cause once before any twice, with the nearest node above that has a name."""
        causes = failures_in(self.content, is_xml)
        total = count(sum(map(len, causes)), "element" if is_xml else "line")
        title = Note(f"Failures, in at least {total}:", -1, urgent=True)
        in_turn = (offset for offset in chain(*zip_longest(*causes)) if offset is not None)
        for offset in islice(in_turn, max(max_bytes // _FAILURE_BYTES, 1)):
            tree, path = self._path(offset)
            if not tree or not path:
                continue
            *above, node = path
            named = [] if is_xml else [each for each in above if tree.name(each)]
            owner = title
            for each in (named or above)[-1:]:
                owner = _failure_note(tree, each, tree.label(each, inside=False), title)
            siblings = tree.children(above[-1])[:_MOST_SIBLINGS] if above else []
            details = [each for each in siblings if each != node and _key(tree, each).lower() in _DETAILS]
            yield from (_failure_note(tree, each, tree.label(each), owner) for each in (node, *details[:1]))


def _failure_note(tree: Tree, node: Node, text: str, under: Note) -> Note:
    text = f"{' ' * (under.under is not None)}{tree.plain.place(node.start)} {text}"
    return Note(text, tree.plain.stored(node.start), under=under, urgent=True)


def _outline(tree: Tree, form: str, max_bytes: int) -> Iterator[Note]:
    """Yield the top level, and then the nodes of most worth.

    A node shares its worth among its children, favouring the large and the early. One that is a small part of
    its parent passes on less, so its siblings are listed before its own children.
    """
    waiting: list[tuple[float, Node, float, int, Note]] = []

    def unfold(node: Node, worth: float, depth: int, note: Note) -> None:
        children = tree.children(node)
        for turn, child in enumerate(children[: max_bytes // 16]):
            share = _size(child) / _size(node)
            own = worth * (1 / len(children) + 2 * share) / 3 / (1 + turn / 50)
            heappush(waiting, (-own - (not depth), child, share, depth, note))

    top = tree.children(tree.root)
    scope = "start of the " if tree.is_cut(tree.root) else ""
    text = f"Outline of the {scope}{form} by line, with (the number of children):"
    unfold(tree.root, 1, 0, Note(text, total=0 if scope else len(top), noun="top node"))
    while waiting and max_bytes > 0:
        worth, node, share, depth, above = heappop(waiting)
        is_open = depth < _DEEPEST and not tree.is_text(node)
        children = len(tree.children(node)) if is_open else 0
        if _NAMELESS.match(tree.plain.data, node.start) and children < 10 and depth:
            note, inner = above, depth
        else:
            size = f" ({'at least ' * tree.is_cut(node)}{children})" if children else ""
            text = f"{' ' * depth}{tree.plain.place(node.start)} {tree.label(node)}{size}"
            note, inner = Note(text, tree.plain.stored(node.start), under=above), depth + 1
            max_bytes -= len(text)
            yield note
        if children:
            unfold(node, (-worth - (not depth)) * math.sqrt(share), inner, note)


def _ancestors(tree: Tree, path: list[Node]) -> Quote | None:
    """Return the first lines of the nearest nodes, and the names that tell them from their siblings."""
    above, stored = None, tree.plain.stored
    for node in [node for node in path if not _NAMELESS.match(tree.plain.data, node.start)][
        -_MOST_ANCESTORS:
    ]:
        end = min(stored(node.body), tree.plain.content.cut_near(stored(node.start) + _SMALL_BYTES))
        above = Quote(stored(node.start), end, under=above, name=_key(tree, node))
        if name := tree.name(node):
            above = Quote(stored(name[0]), stored(name[1]), under=above)
    return above


def _key(tree: Tree, node: Node) -> str:
    return key[1].decode() if (key := _KEY.match(tree.plain.data, node.start, node.body)) else ""


def _size(node: Node) -> int:
    return node.end - node.start
