import asyncio
import gc
import json
import os
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import pytest

from dsh.spill import SpillNotFoundError
from dsh.spill_local import LocalSpillStore, PruneReport

DAY = 86400


def age(path, days):
    then = time.time() - days * DAY
    os.utime(path, (then, then))
    return path


def record_of(path):
    return Path(path).with_name(f".{Path(path).name[:16]}.json")


async def locators(store):
    return [artifact.locator for artifact in await store.artifacts()]


async def test_age_counts_from_the_last_read_through_the_store(store, save):
    unused, read, read_by_path, listed = [age(await save(store), 10) for _ in range(4)]
    await store.read_range(read, 0, 1)
    Path(read_by_path).read_text()
    await store.describe(listed)
    assert await store.prune(max_age=timedelta(days=9)) == PruneReport(artifacts=3, bytes=21)
    assert await locators(store) == [read]
    with pytest.raises(SpillNotFoundError, match=r"expired or miscopied\. Check it .* rerun the tool"):
        await store.read_range(unused, 0, 1)


async def test_a_read_of_no_bytes_renews_an_artifact_or_says_that_it_is_gone(store, save):
    renewed, unused = [age(await save(store), 10) for _ in range(2)]
    assert await store.read_range(renewed, 0, 0) == b""
    await store.prune(max_age=DAY)
    assert await locators(store) == [renewed]
    with pytest.raises(SpillNotFoundError):
        await store.read_range(unused, 0, 0)


async def test_a_quota_evicts_the_least_recently_used_across_sessions(store, save):
    first, _, _, last = [await save(store, "x" * 100, session=str(number)) for number in range(4)]
    await store.read_range(first, 0, 1)
    assert await store.prune(max_bytes=200) == PruneReport(artifacts=2, bytes=200)
    assert await locators(store) == [first, last]
    assert len(list(store.root.iterdir())) == 2


async def test_a_configured_root_loses_nothing_unless_asked(store, save):
    old = age(await save(store), 4000)
    assert await store.prune() == PruneReport(artifacts=0, bytes=0)
    assert await locators(store) == [old]


async def test_the_default_root_keeps_30_days(tmp_path, monkeypatch, save, eventually):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    store = LocalSpillStore()
    old, recent = [age(await save(LocalSpillStore(store.root)), days) for days in (31, 29)]
    new = await save(store)
    eventually(lambda: not os.path.exists(old))
    await store.prune()
    assert await locators(store) == [recent, new]


@pytest.mark.parametrize("limit", [{"max_bytes": 10**9}, {"max_age": DAY}])
def test_limits_need_a_root_of_their_own(limit):
    with pytest.raises(ValueError, match="need a root of their own"):
        LocalSpillStore(**limit)


@pytest.mark.parametrize(
    "limit", [{"max_age": -1}, {"max_age": 0}, {"max_age": "30d"}, {"max_bytes": 0}, {"max_bytes": "5GB"}]
)
def test_a_bad_limit_is_refused(root, limit):
    with pytest.raises((TypeError, ValueError), match=r"max_age|max_bytes|limit of 0"):
        LocalSpillStore(root, **limit)


async def test_usage_stays_near_the_quota_without_a_restart(root, save, eventually):
    store = LocalSpillStore(root, max_bytes=5_000_000)
    paths = []
    for _ in range(20):
        paths.append(await save(store, "x" * 1_000_000))
        eventually(lambda: sum(map(os.path.exists, paths)) <= 5)
    assert await locators(store) == paths[-5:]


async def test_an_artifact_larger_than_the_quota_stays_until_the_next(root, save, eventually):
    store = LocalSpillStore(root, max_bytes=100)
    first, second = await save(store, "x" * 1000), await save(store, "y" * 1000)
    eventually(lambda: not os.path.exists(first))
    assert await locators(store) == [second]


async def test_sweeps_recur_while_the_process_is_idle(root, save, files, eventually):
    store = LocalSpillStore(root, max_age=0.3)
    for _ in range(2):
        await save(store)
        eventually(lambda: files() == [])


async def test_a_short_lived_process_finishes_its_sweep(store, save, child):
    old = [age(await save(store), 2) for _ in range(100)]
    process = child("""
        store = LocalSpillStore(root, max_age=86400)
        asyncio.run(store.save_text(SaveTextSpill(content="new", **about())))
    """)
    assert process.wait() == 0
    assert not any(map(os.path.exists, old))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_sweeps_too(child):
    process = child("""
        import os, time, warnings
        warnings.simplefilter("ignore")
        store = LocalSpillStore(root, max_bytes=10)
        def save():
            return asyncio.run(store.save_text(SaveTextSpill(content="x" * 10, **about()))).locator
        save()
        if os.fork() == 0:
            first, _ = save(), save()
            for _ in range(3000):
                time.sleep(0.01 * os.path.exists(first))
            print(os.path.exists(first))
            os._exit(0)
        os.wait()
    """)
    assert process.communicate()[0] == "False\n"


def test_a_dropped_store_leaves_no_thread(root, save, eventually):
    before = set(threading.enumerate())
    store = LocalSpillStore(root, max_age=DAY)
    asyncio.run(save(store))
    (thread,) = (one for one in set(threading.enumerate()) - before if one.name == "dsh-spill-sweep")
    del store
    gc.collect()
    eventually(lambda: not thread.is_alive())


async def test_an_artifact_that_a_reader_holds_open_does_not_stop_a_sweep(store, save, files, caplog):
    held, other = await save(store), await save(store)
    with open(held, "rb") as reader:
        report = await store.prune(max_bytes=0)
        assert reader.read() == b"content"
    assert not os.path.exists(other)
    if sys.platform == "win32":  # It forbids the removal, so the artifact stays whole for the next sweep.
        assert (report, await locators(store)) == (PruneReport(artifacts=1, bytes=7), [held])
        assert "another program has it open" in caplog.text
        await store.prune(max_bytes=0)
    assert files() == []


async def test_deleting_a_session_leaves_the_others(store, save):
    doomed, kept = await save(store, session="a"), await save(store, session="b")
    assert await store.delete_session("a") == PruneReport(artifacts=1, bytes=7)
    assert await store.delete_session("never") == PruneReport(artifacts=0, bytes=0)
    assert not Path(doomed).parent.exists()
    assert await locators(store) == [kept]


async def test_a_dry_run_reports_the_same_and_removes_nothing(store, save, files):
    paths = [age(await save(store), days) for days in (9, 2, 1)]
    Path(paths[0]).with_name(".0123456789abcdef.part").write_text("abandoned")
    before = files()
    report = await store.prune(max_age=5 * DAY, max_bytes=7, dry_run=True)
    assert files() == before
    assert report == await store.prune(max_age=5 * DAY, max_bytes=7) == PruneReport(artifacts=2, bytes=23)


async def test_pruning_a_root_that_does_not_exist_creates_nothing(root, store):
    assert await store.prune(max_bytes=0) == PruneReport(artifacts=0, bytes=0)
    assert not root.exists()


async def test_a_sweep_takes_only_our_own_files_in_a_known_format(tmp_path, root, store, save, files, link):
    ours, future, swapped = [Path(await save(store)) for _ in range(3)]
    record_of(future).write_text(json.dumps(json.loads(record_of(future).read_text()) | {"format": 2}))
    swapped.rename(tmp_path / "outside")
    link(swapped, tmp_path / "outside")
    record_of(swapped).unlink()
    link(ours.with_name(".0123456789abcdef.part"), tmp_path / "outside")
    for stray in (root / "notes.txt", ours.with_name("notes.txt"), ours.with_name("fedcba9876543210-mine")):
        stray.write_text("the user's")
    elsewhere = Path(await save(LocalSpillStore(tmp_path / "elsewhere"), session="linked"))
    link(root / elsewhere.parent.name, elsewhere.parent)
    expected = sorted(set(files()) - {ours.as_posix(), record_of(ours).as_posix()})

    await store.prune(max_age=0, max_bytes=0)
    for session in ("s", "linked"):
        await store.delete_session(session)
    assert files() == expected
    assert elsewhere.read_text() == (tmp_path / "outside").read_text() == "content"


async def test_a_sweep_never_takes_a_save_in_progress(store, save, files):
    async def chunks():
        yield b"start "
        age(*files(), 400)
        await store.prune(max_age=0, max_bytes=0)
        await store.delete_session("s")
        yield b"end"

    assert await store.read_range(await save(store, chunks()), 0, 99) == b"start end"


@pytest.mark.parametrize("died", ["recording", "before linking", "after linking", "sweeping"])
async def test_what_a_dead_process_left_is_cleared(store, save, files, died):
    path = Path(await save(store))
    whole = files()
    if died != "sweeping":
        os.link(path, record_of(path).with_suffix(".part"))
    if died != "after linking":
        path.unlink()
    if died == "recording":
        record_of(path).write_text('{"form')
    await store.prune()
    assert files() == (whole if died == "after linking" else [])
