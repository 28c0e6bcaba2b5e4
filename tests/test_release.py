import ast
import re
import subprocess
import sys
import tomllib

import pytest

LOCAL = "packages/spill/spill-local"
STORE = f"{LOCAL}/src/dsh/spill_local/_store.py"


def release(clone, *args):
    return subprocess.run(
        [sys.executable, clone / "scripts/release.py", *args], capture_output=True, text=True
    )


@pytest.fixture
def version(clone):
    return tomllib.loads((clone / LOCAL / "pyproject.toml").read_text())["project"]["version"]


def test_a_tag_builds_its_distribution_alone(clone, version, require_program):
    require_program("uv")
    assert release(clone, "build", f"dsh-spill-local-v{version}").returncode == 0
    assert sorted(path.name for path in (clone / "dist").glob("dsh*")) == [
        f"dsh_spill_local-{version}-py3-none-any.whl",
        f"dsh_spill_local-{version}.tar.gz",
    ]


def test_a_tag_with_the_wrong_version_or_no_changelog_entry_builds_nothing(clone, version):
    assert "names no distribution" in release(clone, "build", "dsh-spill-local-v99.0.0").stderr
    (clone / LOCAL / "CHANGELOG.md").write_text("# Changelog\n")
    assert "has no section" in release(clone, "build", f"dsh-spill-local-v{version}").stderr
    assert not (clone / "dist").exists()


def git(folder, *args):
    return subprocess.check_output(["git", *args], cwd=folder, text=True, stderr=subprocess.DEVNULL)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


@pytest.fixture
def tagged(clone):
    """A clone whose previous commit is a release of every distribution."""
    for folder in clone.glob("packages/*/*"):
        git(clone, "tag", f"dsh-{folder.name}-v0.0.1")
    git(clone, "tag", "dsh-spill-local-v0.0.1rc1")
    git(clone, "commit", "--allow-empty", "-m", "2")
    return clone


@pytest.fixture
def public_modules(clone):
    """The file of each public module, by the module's name."""
    found = {}
    for source in clone.glob("packages/*/*/src"):
        for path in source.rglob("*.py"):
            name = ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
            if "._" not in name:
                found[name] = path
    assert {"dsh.spill", "dsh.spill_policy.text", "dsh.spill_agents.openai_agents"} < set(found)
    return found


def test_an_addition_passes_the_api_check(tagged):
    edit(tagged / STORE, "durable: bool = False,", "durable: bool = False, extra: int = 0,")
    result = release(tagged, "check-api")
    assert (result.returncode, result.stderr) == (0, "")
    assert "dsh-spill-local: against dsh-spill-local-v0.0.1\n" in result.stdout


def test_each_sort_of_break_fails_the_api_check(tagged):
    edit(tagged / STORE, "durable: bool = False,", "flush: bool = False,")
    edit(tagged / STORE, "async def delete_session(", "async def drop_session(")
    edit(tagged / STORE, "async def artifacts(", "def artifacts(")
    edit(tagged / STORE, "dry_run: bool = False,\n", "dry_run: bool = True,\n")
    # Its name stays in `__all__`, with no definition behind it.
    edit(tagged / LOCAL / "src/dsh/spill_local/_retention.py", "class PruneReport", "class Report")
    edit(
        tagged / "packages/spill/spill/src/dsh/spill/_store.py",
        "    @abstractmethod\n",
        "    @abstractmethod\n    def close(self): ...\n    @abstractmethod\n",
    )
    (tagged / "packages/spill/spill/src/dsh/spill/testing.py").unlink()
    result = release(tagged, "check-api")
    assert result.returncode == 1
    assert {
        "dsh.spill_local.LocalSpillStore.__init__(durable): Parameter was removed",
        "dsh.spill_local.LocalSpillStore.delete_session: Public object was removed",
        "dsh.spill_local.LocalSpillStore.artifacts: changed between async and sync",
        "dsh.spill_local.LocalSpillStore.prune(dry_run): Parameter default was changed",
        "dsh.spill_local.PruneReport: the public name was removed",
        "dsh.spill.SpillStore.close: a subclass must now implement this",
        "dsh.spill.testing: the module was removed",
    } <= set(result.stderr.splitlines())


def test_a_definition_that_moves_to_another_file_is_still_compared(tagged):
    public = tagged / "packages/spill/spill/src/dsh/spill/provider.py"
    moved = public.with_name("_moved.py")
    moved.write_text(public.read_text())
    edit(moved, "def artifact_name(suggested_name", "def artifact_name(extra, suggested_name")
    names = exports(public)
    public.write_text(f"from dsh.spill._moved import {', '.join(names)}\n__all__ = {names}\n")
    assert release(tagged, "check-api").stderr.splitlines() == [
        "dsh.spill.provider.artifact_name(suggested_name): Positional parameter was moved",
        "dsh.spill.provider.artifact_name(extra): Parameter was added as required",
    ]


def exports(path):
    match = re.search(r"^__all__ = (\[.*?\])", path.read_text(), re.M | re.S)
    assert match, f"{path} is a public module with no __all__, so the API check would pass over it"
    return ast.literal_eval(match[1])


def test_removing_a_name_from_any_public_module_fails_the_api_check(tagged, public_modules):
    expected = []
    for module, path in public_modules.items():
        removed, *kept = exports(path)
        path.write_text(f"{path.read_text()}\n__all__ = {kept}\n")
        expected.append(f"{module}.{removed}: the public name was removed")
    result = release(tagged, "check-api")
    assert (result.returncode, sorted(result.stderr.splitlines())) == (1, sorted(expected))


def test_without_a_tag_the_api_is_compared_with_the_first_release(clone, repo, public_modules):
    git(clone, "fetch", "--no-tags", repo, "HEAD")
    edit(public_modules["dsh.spill_agents.strands"], '"SpillPlugin"', "")
    result = release(clone, "check-api")
    assert result.stdout.count(": against 5d63baf") == 6
    assert result.stderr == "dsh.spill_agents.strands.SpillPlugin: the public name was removed\n"
    assert result.returncode == 1


def test_the_api_check_fails_without_a_release_to_compare_with(clone):
    result = release(clone, "check-api")
    assert (result.returncode, "there is no release to compare with" in result.stderr) == (1, True)


def test_the_api_check_fails_in_a_shallow_clone(tagged, tmp_path):
    git(tmp_path, "clone", "--depth=1", tagged.as_uri(), "shallow")
    result = release(tmp_path / "shallow", "check-api")
    assert (result.returncode, "git fetch --unshallow" in result.stderr) == (1, True)
