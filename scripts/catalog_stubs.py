"""Renders public objects as Python stubs, from griffe's reading of the source. Nothing is imported."""

import ast
import textwrap
from collections.abc import Iterator
from pathlib import Path

import griffe

_WIDTH = 100
_Kind = griffe.ParameterKind


def load(root: Path) -> griffe.Module:
    """Return the `dsh` namespace, gathered from every distribution."""
    # griffe would leave out a module that does not parse, and say nothing.
    for path in root.glob("packages/*/*/src/**/*.py"):
        ast.parse(path.read_bytes(), path.relative_to(root).as_posix())
    namespace = griffe.load("dsh", search_paths=sorted(root.glob("packages/*/*/src")), allow_inspection=False)
    assert isinstance(namespace, griffe.Module)
    return namespace


def public_objects(module: griffe.Module) -> Iterator[griffe.Object]:
    """Yield what `__all__` names, in its order."""
    if module.exports is None:
        raise ValueError(f"{module.path} has no __all__, so its public names are unknown")
    for name in module.exports:
        member = module.members[str(name)]
        yield member.final_target if isinstance(member, griffe.Alias) else member


def stub(item: griffe.Object) -> str:
    """Return an object's signature and docstring, and those of a class's public members."""
    if isinstance(item, griffe.Attribute) and "property" not in item.labels:
        annotation = f": {item.annotation}" if item.annotation else ""
        shows_value = item.value is not None and (
            "class-attribute" in item.labels or "module-attribute" in item.labels
        )
        return "\n".join(
            [f"{item.name}{annotation}{f' = {item.value}' if shows_value else ''}", *_docstring(item)]
        )
    body = _docstring(item)
    if isinstance(item, griffe.Class):
        bases = f"({', '.join(map(str, item.bases))})" if item.bases else ""
        header = [*_decorators(item), f"class {item.name}{bases}:"]
        for member in _members(item):
            is_field = isinstance(member, griffe.Attribute) and "property" not in member.labels
            body.append(stub(member) if is_field or not body else f"\n{stub(member)}")
    elif isinstance(item, griffe.Function):
        header = [*_decorators(item), _signature(item)]
    else:
        assert isinstance(item, griffe.Attribute)
        header = ["@property", f"def {item.name}(self) -> {item.annotation}:"]
    return (
        "\n".join([*header, textwrap.indent("\n".join(body), "    ")]) if body else "\n".join(header) + " ..."
    )


def _members(cls: griffe.Class) -> Iterator[griffe.Object]:
    for name, member in cls.members.items():
        # `_` is a dataclass's KW_ONLY mark. A generated `__init__` has no line. Contract tests are not API.
        public = name in ("__init__", "_") or not name.startswith(("_", "test_"))
        if public and isinstance(member, griffe.Object) and member.lineno:
            yield member


def _decorators(item: griffe.Class | griffe.Function) -> list[str]:
    return [f"@{decorator.value}" for decorator in item.decorators]


def _docstring(item: griffe.Object) -> list[str]:
    if item.docstring is None:
        return []
    text = item.docstring.value
    raw = "r" if "\\" in text else ""
    return [f'{raw}"""{text}\n"""' if "\n" in text else f'{raw}"""{text}"""']


def _signature(function: griffe.Function) -> str:
    parts: list[str] = []
    previous = None
    for parameter in function.parameters:
        kind = parameter.kind
        if previous is _Kind.positional_only and kind is not previous:
            parts.append("/")
        if kind is _Kind.keyword_only and previous not in (_Kind.keyword_only, _Kind.var_positional):
            parts.append("*")
        stars = "*" if kind is _Kind.var_positional else "**" if kind is _Kind.var_keyword else ""
        annotation = f": {parameter.annotation}" if parameter.annotation else ""
        default = f" = {parameter.default}" if parameter.default is not None and not stars else ""
        parts.append(f"{stars}{parameter.name}{annotation}{default}")
        previous = kind
    if previous is _Kind.positional_only:
        parts.append("/")
    opening = f"{'async ' if 'async' in function.labels else ''}def {function.name}("
    closing = f") -> {function.returns}:"
    line = f"{opening}{', '.join(parts)}{closing}"
    return line if len(line) <= _WIDTH else "\n".join([opening, *(f"    {part}," for part in parts), closing])
