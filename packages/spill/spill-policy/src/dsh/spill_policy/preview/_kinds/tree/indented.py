"""YAML, accessibility snapshots and other trees whose levels are marked by indents or drawn branches.

A node is a line with the deeper lines that follow it. Its children are found only when they are asked for.
"""

import re
from itertools import islice, pairwise

from dsh.spill_policy.preview._kinds.plain import Plain, label
from dsh.spill_policy.preview._kinds.tree.nodes import LABEL_BYTES, Node, Tree

# Each level is one more pass over its bytes. Past this many passes, or nodes, no more children are found.
_MOST_PASSES = 16
_MOST_NODES = 40_000
_NAME_REACH = 4096
_SAMPLE_LINES = 150

_DRAWING = re.compile(rb"\xe2\x94[\x80-\xbf]|\xc2\xa0")
# The items of a YAML list may stand at the same indent as their key. Comments belong to the node above.
# A closing bracket is no node.
_NODE = re.compile(
    rb"^( *+)(?:(- .*+\n)(?>\1 .*+\n| *+(?:#.*+)?\n)*+"
    rb"|((?!--- *\n|```|[\]})]++[,;]? *\n)[^\s#].*+\n)(?>\1(?: |- ).*+\n| *+(?:#.*+)?\n)*+)",
    re.MULTILINE,
)
_DOCUMENT = re.compile(rb"(?:--- *+\n)?(?> *+(?:#.*+)?\n)*+(?!--- *\n)(.*+\n)(?>(?!--- *\n).*+\n)*+")
_SECOND_DOCUMENT = re.compile(rb"\n--- *+\n\s*+\S")
_PREAMBLE = re.compile(rb"(?>(?:[#%].*+|---|) *+\n)*+")
_NAME = re.compile(rb"^( *+)(?:name|title|id): +\S.*\n", re.MULTILINE | re.IGNORECASE)
_KIND = re.compile(rb"^kind: .*", re.MULTILINE)
_TEXT_BLOCK = re.compile(rb"[|>][-+]?\d? *\n")

_KEY = rb"(?:[\w$@/.<-][\w$@/.{}<+-]*+(?>:[\w/.-]++)*+(?: [A-Za-z][\w-]*+){0,3}|\"[^\"]*+\"|'[^']*+'):(?= |$)"
# An item of a list, a node with an id as browser tools write it, or a key.
_ENTRY = re.compile(
    rb" *+(?P<item>(?:- +|-$)+|(?P<id>uid=\S+ |\[\w*\d+\] ))?(?P<key>"
    + _KEY
    + rb")?(?(item)|(?(key)|(?!)))(?P<value>.*)"
)
_ASIDE = re.compile(rb"\s*(?:$|#|---|```)")
_BRANCH = re.compile(rb"\n(?>[ ]|\xe2\x94\x82|\xc2\xa0)*+\xe2\x94[\x9c\x94]\xe2\x94\x80")


def form_of(opening: bytes) -> str | None:
    """Return a name for the tree that nearly all of a text's opening lines belong to."""
    if len(_BRANCH.findall(opening)) * 5 > opening.count(b"\n") * 4:
        return "tree"
    lines = [line for line in opening.split(b"\n", _SAMPLE_LINES)[:-1] if not _ASIDE.match(line)]
    keys = items = parents = nested = strays = 0
    value_indent = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if value_indent is not None and indent > value_indent:
            nested += 1
        elif entry := _ENTRY.match(line):
            key = "key" if entry["key"] else None
            keys, items, nested = keys + bool(key), items + bool(entry["item"]), nested + bool(indent)
            parents += line.rstrip().endswith(b":") or bool(entry["id"])
            # What is deeper than a key with a value carries that value on.
            value_indent = entry.start(key) if key and entry["value"].strip() else None
        elif (strays := strays + 1) > max(len(lines) // 12, 1):
            return None
    if nested * 4 <= len(lines):
        return None
    # A list in Markdown has no colons before its sublists.
    if items * 5 > len(lines) * 4 and keys * 2 < items:
        return "tree" if parents * 12 > items else None
    return "YAML" if keys > 3 * strays else None


def is_indented(opening: bytes) -> bool:
    """Tell whether most opening lines are indented, to three depths or more, and always by one step."""
    lines = [line for line in opening.split(b"\n", _SAMPLE_LINES)[:-1] if line.strip()]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    steps = {below - above for above, below in pairwise(indents) if below > above}
    return indents.count(0) * 3 < len(indents) and len(set(indents)) > 2 and len(steps) == 1


class IndentedTree(Tree):
    def __init__(self, plain: Plain) -> None:
        super().__init__(plain)
        self._data = plain.data.replace(b"\t", b" ")
        if _BRANCH.search(plain.data, 0, _NAME_REACH):
            self._data = _DRAWING.sub(lambda drawing: b" " * len(drawing[0]), self._data)
        self._children: dict[Node, list[Node]] = {}
        self._bytes_left, self._nodes_left = _MOST_PASSES * len(plain.data), _MOST_NODES
        self._cut: Node | None = None
        self._documents: set[Node] = set()
        if _SECOND_DOCUMENT.search(
            plain.data, preamble.end() if (preamble := _PREAMBLE.match(plain.data)) else 0
        ):
            found = (Node(each.start(1), each.end(1), each.end()) for each in _DOCUMENT.finditer(plain.data))
            self._children[self.root] = list(found)
            self._documents = set(self._children[self.root])

    def children(self, node: Node) -> list[Node]:
        if node not in self._children:
            start = node.start if node in self._documents else node.body
            if start == node.end or self._bytes_left < 0 or self._nodes_left < 0:
                return []
            self._bytes_left -= node.end - start
            found = islice(_NODE.finditer(self._data, start, node.end), self._nodes_left + 1)
            self._children[node] = [
                Node(each.start(), each.end(each.lastindex or 0), each.end()) for each in found
            ]
            self._nodes_left -= len(self._children[node])
            if self._nodes_left < 0:
                self._cut = node
        return self._children[node]

    def is_cut(self, node: Node) -> bool:
        return node == self._cut or super().is_cut(node)

    def label(self, node: Node, inside: bool = True) -> str:
        line = self._data[node.start : min(node.body, node.start + 8 * LABEL_BYTES)]
        if node in self._documents:
            kind = _KIND.search(self._data, node.start, min(node.end, node.start + _NAME_REACH))
            line = b"--- " + (kind[0] if kind else line)
        text = label(line, LABEL_BYTES)
        if name := self.name(node):
            text += " … " + label(self._data[name[0] : name[1]], LABEL_BYTES // 2)
        elif inside and self.is_text(node):
            text += " " + label(
                self._data[node.body : min(node.end, node.body + 8 * LABEL_BYTES)], LABEL_BYTES // 2
            )
        return text

    def is_text(self, node: Node) -> bool:
        return bool(_TEXT_BLOCK.search(self._data, max(node.body - 8, node.start), node.body))

    def name(self, node: Node) -> tuple[int, int] | None:
        line = self._data[node.start : min(node.body, node.start + LABEL_BYTES)].lstrip()
        if node not in self._documents and (not line.startswith(b"- ") or _NAME.match(line[2:] + b"\n")):
            return None
        names = _NAME.finditer(self._data, node.body, min(node.end, node.body + _NAME_REACH))
        found = min(names, key=lambda name: len(name[1]), default=None)
        return found.span() if found else None
