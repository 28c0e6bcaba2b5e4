import asyncio
import errno
import hashlib
import os
import shutil
import stat
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh.spill import SpillNotFoundError, SpillStorageError
from dsh.spill.testing import SpillReaderContract, SpillStreamWriterContract
from dsh.spill_local import LocalSpillStore

any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("./\\~"), max_size=400)


class TestContract(SpillReaderContract, SpillStreamWriterContract):
    @pytest.fixture
    def broken_store(self, tmp_path):
        (tmp_path / "file").touch()
        return LocalSpillStore(tmp_path / "file" / "root")


@settings(derandomize=True, database=None, deadline=None)
@given(session=any_text, name=any_text, call=any_text, text=any_text)
def test_any_name_or_id_gives_one_segment_in_the_session_directory(
    tmp_path_factory, save, session, name, call, text
):
    root = tmp_path_factory.getbasetemp() / "any-name"
    path = Path(asyncio.run(save(LocalSpillStore(root), text, session=session, name=name, call=call)))
    digest = hashlib.sha256(session.encode(errors="surrogatepass")).hexdigest()
    assert path.resolve().parent == root.resolve() / f"session-{digest[:16]}"
    assert path.name != name
    assert path.read_bytes() == text.encode(errors="backslashreplace")


async def test_long_empty_and_repeated_call_ids_are_each_saved(store, save):
    calls = ["c" * 1400, "", "twice", "twice"]
    paths = [await save(store, str(number), call=call, name=call) for number, call in enumerate(calls)]
    assert [Path(path).read_text() for path in paths] == ["0", "1", "2", "3"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("umask", [0o000, 0o022, 0o777])
async def test_everything_is_private_whatever_the_umask(tmp_path, save, umask):
    before = os.umask(umask)
    try:
        await save(LocalSpillStore(tmp_path / "parent" / "root"))
    finally:
        os.umask(before)
    modes = sorted(stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*"))
    assert modes == [0o600, 0o600, 0o700, 0o700, 0o700]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
async def test_a_directory_that_we_did_not_create_keeps_its_mode(root, store, save):
    root.mkdir()
    root.chmod(0o755)
    await save(store)
    assert stat.S_IMODE(root.stat().st_mode) == 0o755


async def test_the_root_is_fixed_at_construction_and_made_at_the_first_save(tmp_path, monkeypatch, save):
    monkeypatch.chdir(tmp_path)
    store = LocalSpillStore("relative")
    assert list(tmp_path.iterdir()) == []
    monkeypatch.chdir("/")
    assert Path(await save(store)).parent.parent == tmp_path / "relative"


def test_a_tilde_means_the_home_directory():
    assert LocalSpillStore("~/spills").root == Path.home().resolve() / "spills"


@pytest.mark.parametrize("root", ["", "a\0b"])
def test_a_root_that_names_nothing_is_refused(root):
    with pytest.raises(ValueError, match="must name a directory"):
        LocalSpillStore(root)


async def test_a_root_that_vanished_is_made_again(root, store, save):
    await save(store)
    shutil.rmtree(root)
    assert Path(await save(store, "second")).read_text() == "second"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems flush with other calls")
@pytest.mark.parametrize(("durable", "flushed"), [(False, 0), (True, 4)])
async def test_only_a_durable_store_flushes(root, save, monkeypatch, durable, flushed):
    seen, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (seen.add(os.fstat(fd).st_ino), fsync(fd)))
    await save(LocalSpillStore(root, durable=durable))
    assert len(seen) == flushed  # The content, its record, and the two directories above them.


async def test_a_durable_save_reads_back(root, save):
    store = LocalSpillStore(root, durable=True)
    assert await store.read_range(await save(store), 0, 99) == b"content"


@pytest.mark.skipif(sys.platform == "win32", reason="needs fcntl")
@pytest.mark.parametrize(
    ("answer", "calls"),
    [(None, ["full"] * 4), (errno.ENOTSUP, ["full", "fsync"] * 4), (errno.EIO, ["full", "failed"])],
)
async def test_a_durable_store_empties_the_drives_cache_as_macos_requires(
    root, save, monkeypatch, answer, calls
):
    import fcntl

    def full_flush(fd, command):
        assert command == fcntl.F_FULLFSYNC
        seen.append("full")
        if answer:
            raise OSError(answer, os.strerror(answer))

    seen = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_flush)
    monkeypatch.setattr(os, "fsync", lambda fd: seen.append("fsync"))
    try:
        await save(LocalSpillStore(root, durable=True))
    except SpillStorageError:
        seen.append("failed")
    assert seen == calls


@pytest.mark.parametrize("spelling", ["alias", "root/../root", "root/"])
async def test_every_spelling_of_a_root_opens_the_same_locators(tmp_path, root, store, save, link, spelling):
    direct = await save(store, "direct")
    if spelling == "alias":
        link(tmp_path / "alias", root)
    other = LocalSpillStore(f"{tmp_path}/{spelling}")
    assert await other.read_range(direct, 0, 99) == b"direct"
    assert await store.read_range(await save(other, "other"), 0, 99) == b"other"


async def test_the_reader_refuses_paths_that_leave_the_root(tmp_path, root, store, save):
    other = await save(LocalSpillStore(tmp_path / "root2"))
    own = await save(store)
    for locator in (
        other,
        f"{root}/../root2/{Path(other).relative_to(tmp_path / 'root2')}",
        own[len(str(root)) + 1 :],
    ):
        with pytest.raises(SpillNotFoundError, match="not from this store"):
            await store.read_range(locator, 0, 99)


async def test_the_reader_opens_nothing_but_artifacts(store, save, files):
    path = Path(await save(store))
    stray = path.with_name("0123456789abcdef-stray")
    twin = path.with_name(path.name + "2")
    for planted in (stray, twin):
        planted.write_text("content")
    for locator in {*files(), str(path.parent), f"{path}/", f"{path}\n"} - {path.as_posix()}:
        with pytest.raises(SpillNotFoundError):
            await store.read_range(locator, 0, 99)


@pytest.mark.parametrize("swap", ["symlink", "fifo", "directory", "short", "session"])
async def test_an_artifact_that_was_swapped_or_damaged_is_gone(tmp_path, store, save, link, swap):
    if swap == "fifo" and sys.platform == "win32":
        pytest.skip("needs a FIFO")
    path = Path(await save(store))
    moved = path.parent if swap == "session" else path
    moved.rename(tmp_path / "moved")
    {
        "symlink": lambda: link(path, tmp_path / "moved"),
        "session": lambda: link(path.parent, tmp_path / "moved"),
        "fifo": lambda: os.mkfifo(path),
        "directory": path.mkdir,
        "short": lambda: path.write_text("con"),
    }[swap]()
    with pytest.raises(SpillNotFoundError, match="expired or miscopied"):
        await store.read_range(str(path), 0, 99)
