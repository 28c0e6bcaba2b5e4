"""The promises that take another form on Windows. Wine stores no access list and makes no junction."""

import ctypes
import json
import os
import re
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from dsh.spill import SpillNotFoundError, SpillStorageError
from dsh.spill.provider import session_name
from dsh.spill_local import LocalSpillStore

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
OWNER_AND_ACCESS_LIST, ACCESS_LIST = 5, 4


def security_of(path):
    """Return a file's owner and access list, in Windows' text form."""
    api = ctypes.WinDLL("advapi32")
    descriptor, text = ctypes.create_string_buffer(4096), ctypes.c_wchar_p()
    assert api.GetFileSecurityW(
        str(path), OWNER_AND_ACCESS_LIST, descriptor, 4096, ctypes.byref(ctypes.c_ulong())
    )
    assert api.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, 1, OWNER_AND_ACCESS_LIST, ctypes.byref(text), None
    )
    return re.fullmatch(r"O:(?P<owner>.+?)D:(?P<flags>[A-Z]*)(?P<entries>.*)", text.value)


def also_grant(path, entry):
    api, descriptor = ctypes.WinDLL("advapi32"), ctypes.c_void_p()
    text = f"D:{security_of(path)['entries']}{entry}"
    assert api.ConvertStringSecurityDescriptorToSecurityDescriptorW(text, 1, ctypes.byref(descriptor), None)
    assert api.SetFileSecurityW(str(path), ACCESS_LIST, descriptor)


async def test_what_we_create_admits_only_its_owner(tmp_path, save):
    also_grant(tmp_path, "(A;OICI;FR;;;WD)")  # Everyone may read, and new files would inherit that.
    await save(LocalSpillStore(tmp_path / "parent" / "root"))
    created = [security_of(path) for path in tmp_path.rglob("*")]
    assert len(created) == 5
    for security in created:
        admitted = set(re.findall(r";([^;]+)\)", security["entries"]))
        # Wine makes the list up from the file's Unix mode, and always adds the system.
        assert admitted == ({security["owner"], "SY"} if UNDER_WINE else {security["owner"]})
        assert "P" in security["flags"] or UNDER_WINE


@pytest.mark.parametrize("role", ["spill root", "session directory"])
async def test_a_directory_that_others_can_write_to_is_refused_and_left_as_it_is(root, store, save, role):
    folder = Path(await save(store)).parent if role == "session directory" else root
    await save(store)
    also_grant(folder, "(A;;FA;;;WD)")
    before = security_of(folder)[0]
    with pytest.raises(SpillStorageError, match=f"{role} .* is writable by other users; run icacls"):
        await save(store)
    assert security_of(folder)[0] == before


@pytest.mark.skipif(UNDER_WINE, reason="needs icacls")
async def test_the_suggested_commands_make_a_root_private(root, store, save):
    await save(store)
    also_grant(root, "(A;;FA;;;WD)")
    with pytest.raises(SpillStorageError) as caught:
        await save(store)
    for command in re.findall(r"icacls [^,]+", str(caught.value)):
        subprocess.run(command, check=True)
    assert Path(await save(store)).read_text() == "content"


async def test_a_root_that_others_can_only_read_is_accepted(root, store, save):
    await save(store)
    also_grant(root, "(A;;FR;;;WD)")
    assert Path(await save(store)).read_text() == "content"


async def test_a_session_directory_that_windows_reports_as_a_junction_is_left_alone(store, save, monkeypatch):
    locator, lstat = await save(store), os.lstat
    junction = SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=stat.IO_REPARSE_TAG_MOUNT_POINT)
    monkeypatch.setattr(
        os, "lstat", lambda path: junction if path.endswith(session_name("s")) else lstat(path)
    )
    with pytest.raises(SpillStorageError, match="is a link or junction"):
        await save(store)
    with pytest.raises(SpillNotFoundError):
        await store.read_range(locator, 0, 99)
    await store.prune(max_bytes=0)
    monkeypatch.undo()
    assert Path(locator).read_text() == "content"


@pytest.mark.parametrize("name", ["{}-out.txt", ".{}.part", ".{}.json"])
async def test_a_file_under_a_guessed_name_is_not_overwritten(store, save, monkeypatch, name):
    planted = Path(await save(store)).with_name(name.format("0" * 16))
    planted.write_text("precious")
    monkeypatch.setattr("secrets.token_hex", lambda size: "0" * 16)
    with pytest.raises(SpillStorageError, match="exists"):
        await save(store)
    assert planted.read_text() == "precious"


async def test_line_endings_and_the_end_of_file_code_are_stored_unchanged(store, save):
    locator = await save(store, "a\nb\r\nc\x1ad\x1a")
    assert Path(locator).read_bytes() == await store.read_range(locator, 0, 99) == b"a\nb\r\nc\x1ad\x1a"


@pytest.mark.parametrize("name", ["NUL", "con.txt", "COM1", "a:b", "dot.", "space ", 'a<>"|?*b', "C:\\x"])
async def test_a_name_that_windows_reserves_gives_an_ordinary_file(store, save, files, name):
    locator = await save(store, name=name)
    assert locator in files()
    assert Path(locator).read_text() == "content"


@pytest.mark.parametrize("name", ["NUL", "con.txt", "aux/spills", "a?b", "a:b", "dot./spills"])
def test_a_root_with_a_reserved_name_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="Windows does not allow the name"):
        LocalSpillStore(f"{tmp_path}/{name}")


async def test_a_path_over_260_characters_works(tmp_path, save):
    store = LocalSpillStore(tmp_path.joinpath(*["d" * 90] * 4))
    locator = await save(store)
    assert locator.startswith(f"{tmp_path.as_posix()}/{'d' * 90}/")
    assert await store.read_range(locator, 0, 99) == b"content"
    assert [artifact.locator for artifact in await store.artifacts()] == [locator]
    assert (await store.delete_session("s")).artifacts == 1


async def test_a_locator_has_forward_slashes_and_opens_however_it_is_written(tmp_path, save):
    store = LocalSpillStore(tmp_path / "My Spills")
    locator = await save(store)
    assert re.fullmatch(r"[A-Z]:/[^\\]+/My Spills/session-\w+/\w+-out.txt", locator)
    assert json.dumps(locator, ensure_ascii=False) == f'"{locator}"'
    for spelling in (locator, locator.replace("/", "\\"), locator[0].lower() + locator[1:]):
        assert await store.read_range(spelling, 0, 99) == b"content"
    assert LocalSpillStore(f"\\\\?\\{store.root}").root == store.root


@pytest.mark.parametrize("ending", [".", " ", "::$DATA", "\\..\\x"])
async def test_a_locator_that_only_windows_would_match_to_the_file_opens_nothing(store, save, ending):
    with pytest.raises(SpillNotFoundError):
        await store.read_range(await save(store) + ending, 0, 99)


def test_the_default_root_is_in_the_local_application_data(tmp_path, monkeypatch):
    usual = Path(os.environ["LOCALAPPDATA"]).resolve()
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    assert LocalSpillStore().root == tmp_path / "dsh-spill" / "Cache"
    monkeypatch.delenv("LOCALAPPDATA")
    assert LocalSpillStore().root == usual / "dsh-spill" / "Cache"
