import random
import signal
import sys

from dsh.spill import SpillNotFoundError

KILLED = 1 if sys.platform == "win32" else -signal.SIGKILL
# A process takes far longer to start there.
KILLS = 4 if sys.platform == "win32" else 12
# Each worker logs the locators that it gets, reads everyone's, and exits with an error on a wrong read.
WORKER = """
    import pathlib, random, time
    rng = random.Random(sys.argv[2])
    logs = pathlib.Path(root).parent / "logs"
    store = LocalSpillStore(root, max_bytes=8_000_000)

    async def work():
        deadline = time.monotonic() + 600
        while not (logs.parent / "stop").exists() and time.monotonic() < deadline:
            word, times = f"{rng.getrandbits(32):08x}", rng.randint(1, 60_000)
            ref = await store.save_text(SaveTextSpill(content=word * times, **about(rng.choice("abc"))))
            sys.stdout.write(f"{word} {times} {ref.locator}\\n")
            for line in rng.choice(sorted(logs.iterdir())).read_text().split("\\n")[-4:-1]:
                word, times, locator = line.split(" ", 2)
                try:
                    assert await store.read_range(locator, 0, 10**6) == word.encode() * int(times)
                except SpillNotFoundError:
                    pass
            if rng.random() < 0.1:
                await store.prune(max_bytes=rng.randint(2_000_000, 6_000_000))
            if rng.random() < 0.03:
                await store.delete_session(rng.choice("ab"))

    asyncio.run(work())
"""


async def test_locators_open_whole_or_are_gone_while_eight_processes_save_read_prune_and_die(
    tmp_path, store, child, files, eventually
):
    logs = tmp_path / "logs"
    logs.mkdir()

    def start(number):
        with (logs / str(number)).open("w") as log:
            return child(WORKER, str(number), stdout=log), logs / str(number)

    rng = random.Random(0)
    workers = [start(number) for number in range(8)]
    for number in range(8, 8 + KILLS):
        victim, log = workers.pop(rng.randrange(8))
        eventually(
            lambda victim=victim, log=log: log.read_text().count("\n") >= 10 or victim.poll() is not None
        )
        victim.kill()
        assert victim.wait() == KILLED
        workers.append(start(number))
    (tmp_path / "stop").touch()
    assert [process.wait() for process, _ in workers] == [0] * 8

    whole = gone = 0
    for line in (line for log in logs.iterdir() for line in log.read_text().splitlines()):
        word, times, locator = line.split(" ", 2)
        try:
            assert await store.read_range(locator, 0, 10**6) == word.encode() * int(times)
            whole += 1
        except SpillNotFoundError:
            gone += 1
    print(f"{whole} whole, {gone} gone")
    assert whole > 0
    assert gone > 0
    await store.prune(max_bytes=0)
    assert files() == []
