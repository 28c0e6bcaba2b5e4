"""Finds the changes to a package's public API that would break a program written against an older one.

A module is public unless a part of its name starts with `_`, and its `__all__` lists its public names.
Each name is followed to its definition, so that code may move between files. griffe then compares the
two definitions. We add what it misses: a change between async and sync, and a new abstract method.
"""

import subprocess
import tarfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import griffe

from catalog_stubs import load


def load_commit(repository: Path, commit: str) -> griffe.Module:
    """Return the `dsh` namespace as it was at a commit or tag."""
    archive = subprocess.check_output(["git", "archive", commit, "packages"], cwd=repository)
    with TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive)) as files:
        for file in files:
            if PurePosixPath(file.name).suffix == ".py" and (content := files.extractfile(file)):
                path = Path(folder, file.name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
        return load(Path(folder))


def find_breaks(old: griffe.Module, new: griffe.Module | None) -> Iterator[str]:
    """Yield a line for each break in a module and in the public modules below it."""
    if new is None:
        yield f"{old.path}: the module was removed"
        return
    after = _public_definitions(new)
    for name, before in _public_definitions(old).items():
        if name in after:
            yield from (f"{old.path}.{line}" for line in _compare(name, before, after[name]))
        else:
            yield f"{old.path}.{name}: the public name was removed"
    submodules = _public_submodules(new)
    for name, submodule in _public_submodules(old).items():
        yield from find_breaks(submodule, submodules.get(name))


def _public_submodules(module: griffe.Module) -> dict[str, griffe.Module]:
    return {
        name: member
        for name, member in module.members.items()
        if isinstance(member, griffe.Module) and not name.startswith("_")
    }


def _public_definitions(module: griffe.Module) -> dict[str, griffe.Object]:
    """Return what each name in `__all__` stands for, leaving out a name that leads to no definition."""
    found = {}
    for name in map(str, module.exports or ()):
        try:
            member = module.members[name]
            found[name] = member.final_target if isinstance(member, griffe.Alias) else member
        except (KeyError, griffe.AliasResolutionError):
            continue
    return found


def _compare(name: str, old: griffe.Object, new: griffe.Object) -> Iterator[str]:
    for found in griffe.find_breaking_changes(_alone_in_module(name, old), _alone_in_module(name, new)):
        member = "" if found.obj in (old, new) else f".{found.obj.name}"
        parameters = [
            one.name for one in (found.old_value, found.new_value) if isinstance(one, griffe.Parameter)
        ]
        parameter = f"({parameters[0]})" if parameters else ""
        yield f"{name}{member}{parameter}: {found.kind.value}"

    before, after = _function_labels(name, old), _function_labels(name, new)
    for function, labels in after.items():
        if function in before and ("async" in labels) != ("async" in before[function]):
            yield f"{function}: changed between async and sync"
        if "abstractmethod" in labels - before.get(function, set()):
            yield f"{function}: a subclass must now implement this"


def _alone_in_module(name: str, definition: griffe.Object) -> griffe.Module:
    """Wrap a definition for griffe, which compares the members of two modules."""
    module = griffe.Module("api")
    definition.public = True
    module.members[name] = definition
    return module


def _function_labels(name: str, definition: griffe.Object) -> dict[str, set[str]]:
    """Return griffe's labels, such as `async`, for a function or for each public method of a class."""
    if not definition.is_class:
        return {name: definition.labels}
    return {f"{name}.{key}": one.labels for key, one in definition.all_members.items() if one.is_public}
