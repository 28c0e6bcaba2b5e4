import sys
from pathlib import Path

import pytest

from dsh.spill import SpillNotFoundError
from dsh.spill_local import LocalSpillStore

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="test_windows.py has the rule for Windows")


@pytest.fixture
def on(tmp_path, monkeypatch):
    """Return a function that sets the system and `XDG_CACHE_HOME`. The home is `tmp_path`."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def on(system, variable):
        monkeypatch.setattr("dsh.spill_local._os.posix._IS_MACOS", system == "macos")
        monkeypatch.setenv("XDG_CACHE_HOME", variable.format(tmp_path))

    return on


@pytest.mark.parametrize(
    ("system", "variable", "cache"),
    [
        ("linux", "", ".cache"),
        ("linux", "relative", ".cache"),
        ("linux", "{}/xdg", "xdg"),
        ("macos", "", "Library/Caches"),
        ("macos", "relative", "Library/Caches"),
        ("macos", "{}/xdg", "xdg"),
    ],
)
def test_the_default_root_follows_one_rule_whatever_platformdirs_says(tmp_path, on, system, variable, cache):
    on(system, variable)
    assert LocalSpillStore().root == tmp_path / cache / "dsh-spill"


def test_an_empty_home_variable_means_the_accounts_home(on, monkeypatch):
    on("linux", "")
    monkeypatch.delenv("HOME")
    expected = Path.home().resolve() / ".cache/dsh-spill"
    monkeypatch.setenv("HOME", "")
    assert LocalSpillStore().root == expected.resolve()


@pytest.mark.parametrize(
    ("system", "variable", "earlier"),
    [("linux", "relative", "relative"), ("macos", "{}/xdg", "Library/Caches")],
)
async def test_the_default_store_opens_what_was_saved_where_an_older_platformdirs_put_it(
    tmp_path, on, save, system, variable, earlier
):
    on(system, variable)
    locator = await save(LocalSpillStore(tmp_path / earlier / "dsh-spill"))
    store = LocalSpillStore()
    assert await store.read_range(locator, 0, 99) == b"content"
    assert (await store.describe(locator)).bytes == 7
    with pytest.raises(SpillNotFoundError, match="not from this store"):
        await LocalSpillStore(store.root).describe(locator)
