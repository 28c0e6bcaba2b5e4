import asyncio
import os
import secrets
import shutil
import sys
from pathlib import Path

import pytest

from dsh.spill import SpillStorageError
from dsh.spill.provider import session_name
from dsh.spill_local import LocalSpillStore


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
@pytest.mark.parametrize(
    "saving",
    [
        "store.save_text(SaveTextSpill(content='x' * 3_000_000, **about()))",
        "store.save_stream(SaveStreamSpill(chunks=chunks(), **about()))",
    ],
    ids=["text", "stream"],
)
def test_a_write_that_fails_midway_leaves_nothing(child, files, saving):
    process = child(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
        store = LocalSpillStore(root)
        async def chunks():
            for _ in range(10):
                yield b"x" * 300_000
        try:
            asyncio.run({saving})
        except SpillStorageError as error:
            print(error)
    """)
    assert "File too large" in process.communicate()[0]
    assert files() == []


async def test_a_root_that_cannot_be_created_is_named(tmp_path, save):
    (tmp_path / "file").touch()
    with pytest.raises(SpillStorageError, match=r"file/root: Not a directory"):
        await save(LocalSpillStore(tmp_path / "file" / "root"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("mode", [0o777, 0o770, 0o1777])
async def test_a_root_that_others_can_write_to_is_refused(root, store, save, mode):
    root.mkdir()
    root.chmod(mode)
    with pytest.raises(SpillStorageError, match="writable by other users; run chmod 700"):
        await save(store)
    assert (root.stat().st_mode & 0o7777, list(root.iterdir())) == (mode, [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX owners")
async def test_another_users_root_is_refused(root, save):
    if os.geteuid() == 0:
        root.mkdir()
        os.chown(root, 12345, 12345)
    else:
        root = Path("/")
    with pytest.raises(SpillStorageError, match="belongs to another user"):
        await save(LocalSpillStore(root))


@pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root can give a directory to another user"
)
async def test_another_users_session_directory_is_refused(root, store, save):
    session = Path(await save(store)).parent
    os.chown(session, 12345, 12345)
    with pytest.raises(SpillStorageError, match=r"session directory .* belongs to another user"):
        await save(store)


async def test_a_symlink_in_place_of_the_session_directory_is_refused(tmp_path, root, store, save, link):
    root.mkdir(0o700)
    (tmp_path / "elsewhere").mkdir(0o700)
    link(root / session_name("s"), tmp_path / "elsewhere")
    with pytest.raises(SpillStorageError, match=r"is a (symlink|link or junction); remove it"):
        await save(store)
    assert list((tmp_path / "elsewhere").iterdir()) == []


@pytest.mark.parametrize("name", ["{}-out.txt", ".{}.part", ".{}.json"])
async def test_a_symlink_planted_under_a_guessed_name_is_not_followed(
    tmp_path, root, store, save, files, monkeypatch, link, name
):
    # Grant the guess that 64 random bits rule out.
    monkeypatch.setattr(secrets, "token_hex", lambda size: "0" * 16)
    victim = tmp_path / "victim"
    victim.write_text("precious")
    root.mkdir(0o700)
    (root / session_name("s")).mkdir(0o700)
    planted = root / session_name("s") / name.format("0" * 16)
    link(planted, victim)
    with pytest.raises(SpillStorageError, match=r"(?i)file (already )?exists"):
        await save(store)
    assert (victim.read_text(), files()) == ("precious", [planted.as_posix()])


@pytest.mark.skipif(sys.platform == "win32", reason="needs to remove a directory while a file in it is open")
async def test_a_root_removed_during_a_write_gives_no_locator(root, store, save):
    async def chunks():
        yield b"start"
        shutil.rmtree(root)

    with pytest.raises(SpillStorageError):
        await save(store, chunks())


async def test_a_cancelled_stream_leaves_nothing(store, save, files):
    writing = asyncio.Event()

    async def chunks():
        yield b"start"
        writing.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(save(store, chunks()))
    await writing.wait()
    assert [Path(path).suffix for path in files()] == [".part"]
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert files() == []


def test_a_cancelled_text_save_leaves_nothing(store, save, files, eventually):
    async def cancel_midway():
        loop = asyncio.get_running_loop()

        class CancelsWhenHalfRead(str):
            def __getitem__(self, piece):
                if piece.start > len(self) // 2:
                    loop.call_soon_threadsafe(task.cancel)
                    eventually(task.done)
                return super().__getitem__(piece)

        task = asyncio.create_task(save(store, CancelsWhenHalfRead("x" * 2_000_000)))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_midway())
    # Cancellation does not wait for the worker thread, which a stuck disk could hold for ever.
    eventually(lambda: files() == [])


async def test_kill_9_during_a_write_leaves_only_a_partial_that_pruning_clears(store, child, files):
    process = child("""
        async def chunks():
            yield b"x" * 1000
            print("writing")
            await asyncio.Event().wait()
        asyncio.run(LocalSpillStore(root).save_stream(SaveStreamSpill(chunks=chunks(), **about())))
    """)
    assert process.stdout.readline() == "writing\n"
    assert (await store.prune(max_bytes=0, max_age=0)).bytes == 0
    process.kill()
    process.wait()
    assert [Path(path).suffix for path in files()] == [".part"]
    assert await store.artifacts() == []
    assert (await store.prune()).bytes == 1000
    assert files() == []


async def test_500_concurrent_saves_all_land(store, save, files):
    texts = [f"{number}\n" * 2000 for number in range(500)]
    paths = await asyncio.gather(*(save(store, text, session=str(len(text))) for text in texts))
    assert [Path(path).read_text() for path in paths] == texts
    assert len(files()) == 2 * 500


async def test_several_processes_share_one_root(store, child):
    code = """
        for _ in range(50):
            request = SaveTextSpill(content=sys.argv[2] * 50_000, **about())
            print(asyncio.run(LocalSpillStore(root).save_text(request)).locator)
    """
    for letter, process in [(letter, child(code, letter)) for letter in "abcd"]:
        locators = process.communicate()[0].splitlines()
        assert [await store.read_range(one, 0, 99_999) for one in locators] == [letter.encode() * 50_000] * 50
