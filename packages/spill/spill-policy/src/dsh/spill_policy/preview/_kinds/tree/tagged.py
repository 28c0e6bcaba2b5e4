"""XML as a tree. It is read by its tags alone, so a broken or cut document is no obstacle."""

import html
import re
from itertools import islice

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.plain import Plain, label, opening
from dsh.spill_policy.preview._kinds.tree.nodes import LABEL_BYTES, Node, Tree
from dsh.spill_policy.text import encode

_MOST_TAGS = 40_000
_SMALL_BYTES = 400
_NAME_REACH = 1024

_OPENING = re.compile(
    rb"(?>[^<\n]{0,200}\n){0,12}+\s*+(?:<\?xml |<!DOCTYPE |(?><!--(?s:.*?)-->\s*+){0,4}+"
    rb"<[A-Za-z][\w:.-]*+[^<>]*+>(?=(?s:.*?)(?:</|/>))(?:[^<]{0,400}+<[/!\w]){12})"
)
_TAG = re.compile(
    rb"<(?:(/?)([A-Za-z_\x80-\xff][^\s/<>]*+)(?>[^<>\"']++|\"[^\"<]*+\"|'[^'<]*+')*+>"
    rb"|!--(?>[^-]++|-(?!->))*+|!\[CDATA\[(?>[^\]]++|\](?!\]>))*+)"
)
_MARKUP = re.compile(rb"<!\[CDATA\[|\]\]>|<[^<>]*+>")
_NAMESPACE = re.compile(rb"\s(?:xmlns|xsi)\b[^=]{0,40}=\"[^\"]*+\"")
_NAME = re.compile(
    rb"<((?:\w+:)?(?:name|title|id|artifactId|key|loc))\b[^<>]*+>(?:<!\[CDATA\[)?[^<]{1,200}</\1>"
)


def is_xml(content: Content) -> bool:
    """Markdown may open with tags too, so without a declaration the text must also end among tags."""
    found, end = _OPENING.match(opening(content)), content.read(content.size - _SMALL_BYTES, _SMALL_BYTES)
    return found is not None and (
        found[0].endswith((b"<?xml ", b"<!DOCTYPE ")) or b"</" in end or b"/>" in end
    )


class TaggedTree(Tree):
    def __init__(self, plain: Plain) -> None:
        super().__init__(plain)
        self._children: dict[int, list[Node]] = {}
        """By where the parent's body starts."""
        # The elements that are open, each with its name and its children so far.
        stack: list[tuple[bytes, int, int, list[Node]]] = [(b"", 0, 0, [])]

        def close(end: int) -> None:
            _, start, body, children = stack.pop()
            self._children[body] = children
            stack[-1][3].append(Node(start, body, end))

        tags = _TAG.finditer(plain.data)
        for tag in islice(tags, _MOST_TAGS):
            closes, name = tag.groups()
            start, end = tag.span()
            if closes:
                if name == stack[-1][0]:
                    close(end)
            elif name and plain.data[end - 2] == ord("/"):
                stack[-1][3].append(Node(start, end, end))
            elif name:
                stack.append((name, start, end, []))
        if rest := next(tags, None):
            self.end = rest.start()
        while len(stack) > 1:
            close(self.end)
        self._children[0] = stack[0][3]

    def children(self, node: Node) -> list[Node]:
        return self._children.get(node.body, [])

    def is_text(self, node: Node) -> bool:
        return node.end - node.body < _SMALL_BYTES or not self.children(node)

    def label(self, node: Node, inside: bool = True) -> str:
        data = self.plain.data
        tag = label(
            _NAMESPACE.sub(b"", data[node.start : min(node.body, node.start + _NAME_REACH)]), 2 * LABEL_BYTES
        )
        start, end = (node.body, node.end) if inside and self.is_text(node) else self.name(node) or (0, 0)
        body = data[start : min(end, start + _NAME_REACH)]
        text = label(_MARKUP.sub(b" ", body), LABEL_BYTES) or label(body.rpartition(b"</")[0], LABEL_BYTES)
        return label(encode(html.unescape(f"{tag} {text}")), 3 * LABEL_BYTES)

    def name(self, node: Node) -> tuple[int, int] | None:
        data = self.plain.data
        names = (_NAME.match(data, child.start, child.end) for child in self.children(node)[:8])
        return next((name.span() for name in names if name), None)
