"""Reads YAML for a query, with PyYAML's safe loader.

Much text that is not meant as YAML is valid YAML: `INFO: started`, or grep's `a.py:3: text`. So a first pass
over the parser's events decides whether the text has YAML's structure, and measures what its aliases would
expand to, before anything is built.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from dsh.spill_agents._readback import wording

_START = re.compile(r"(?>[ \t]*+(?>#.*+)?+\r?\n)*+ *+(?:(---|%YAML)|-\s|[^\s:][^:\n]{0,200}+:\s)")
_FENCED = re.compile(r"\s*+```ya?ml[ \r]*+\n(.*\n)```\s*+", re.DOTALL)
_NAME = re.compile(r"[^\W\d][\w./-]*")
# Aliases may make the text this many times longer, or this long if that is more.
_GROWTH, _FREE_SIZE = 10, 2**20
# The loader recurses, and jq prints no deeper than 256.
_DEEPEST = 200
# Text that has shown no structure after this many events is taken for lines.
_EVENTS_TO_DECIDE = 2000
# YAML 1.2's plain values, less the numbers with a leading zero. PyYAML's own rules are those of YAML 1.1,
# which turn `007` into 7, `12:30` into 750, and `no` and `on` into booleans.
_PLAIN_VALUES = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(?:0|[1-9][0-9]{0,300})",
    "float": r"[-+]?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+][0-9]+)",
    "merge": "<<",
}


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {  # noqa: RUF012
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{form})\Z")) for tag, form in _PLAIN_VALUES.items()
        ]
    }

    def without_tag(self, node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value
        return (
            self.construct_mapping(node)
            if isinstance(node, yaml.MappingNode)
            else self.construct_sequence(node)
        )


# An application's own tag, such as `!Ref`, is dropped, and its value is plain data.
_Loader.add_constructor(None, _Loader.without_tag)


@dataclass
class _Collection:
    """A mapping or a sequence whose end has not been reached."""

    anchor: str | None
    size_before: int
    is_mapping: bool
    items: int = 0
    keys: set[str] = field(default_factory=set)


def read_yaml(text: str) -> list[str] | None:
    """Return each document as JSON text, or `None` if this is not YAML.

    Raises `OverflowError` if it is YAML that nests too deeply or whose aliases expand too far.
    """
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    start = _START.match(text)
    try:
        if not start or not _has_structure(text, declared=bool(start[1])):
            return None
        documents = [document for document in yaml.load_all(text, _Loader) if document is not None]
        if not all(isinstance(document, dict | list) for document in documents):
            return None
        return [json.dumps(document, default=str) for document in documents]
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError):
        return None


def _has_structure(text: str, *, declared: bool) -> bool:
    """Tell whether no key repeats, and the text is `declared` YAML, nests, or has only names for keys."""
    path: list[_Collection] = []
    anchors: dict[str | None, int] = {}
    size, limit = 0, max(_GROWTH * len(text), _FREE_SIZE)
    nests, only_names = declared, True
    for number, event in enumerate(yaml.parse(text, _Loader)):
        if isinstance(event, yaml.CollectionEndEvent):
            ended = path.pop()
            anchors[ended.anchor] = size - ended.size_before
        if not isinstance(event, yaml.NodeEvent):
            continue
        is_key = bool(path) and path[-1].is_mapping and path[-1].items % 2 == 0
        if path:
            path[-1].items += 1
        if isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 1
            size += anchors[event.anchor]
            if is_key and event.value in path[-1].keys and event.value != "<<":
                return False
            if is_key:
                path[-1].keys.add(event.value)
                only_names = only_names and bool(_NAME.fullmatch(event.value))
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors and all(parent.anchor != event.anchor for parent in path):
                return False
            # An alias inside its own anchor expands for ever.
            size += anchors.get(event.anchor, limit + 1)
        else:
            nests = nests or (bool(path) and not getattr(event, "flow_style", False))
            path.append(_Collection(event.anchor, size, isinstance(event, yaml.MappingStartEvent)))
            size += 1
        if size > limit or len(path) > _DEEPEST:
            raise OverflowError(wording.YAML_TOO_LARGE)
        if number > _EVENTS_TO_DECIDE and not (nests or only_names):
            return False
    return nests or only_names
