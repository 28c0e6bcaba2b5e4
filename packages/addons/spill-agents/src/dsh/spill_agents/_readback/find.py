"""The find tool. The previews' ranking picks the passages, and this adds the call that gets the next ones.

The ranking blocks, and reads the text more than once. So it gets a copy: in memory if that is small, and
otherwise in a temporary file.
"""

from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO

from dsh.spill import SpillError
from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import BLOCK, Artifact
from dsh.spill_agents._readback.page import MAX_NUMBER, Answer, Page, Value, size_of

if TYPE_CHECKING:
    from dsh.spill_policy.preview import Passages

_ANSWER_BYTES = 4096
# With a longer question, the next call repeats neither it nor the locator, to leave room for passages.
_REPEATED_BYTES = 200


async def find(artifact: Artifact, page: Page, *, question: str, skip: int) -> Answer:
    """Answer with the passages that best match `question`, less the first `skip`."""
    if not question.strip():
        raise SpillError(wording.EMPTY_QUESTION)
    skip = max(skip, 0)
    shortened: dict[str, Value] = (
        dict.fromkeys(("locator", "question"), wording.AS_BEFORE)
        if size_of(question) > _REPEATED_BYTES
        else {}
    )

    def footer(skip: int) -> str:
        return wording.footer(then=page.call(**shortened, skip=skip))

    longest = footer(MAX_NUMBER)
    room = min(page.room_with(longest), max(_ANSWER_BYTES - size_of(longest) - 2, _ANSWER_BYTES // 2))
    source = await page.once(lambda: _copy(artifact))
    found = await run_blocking(_rank, source, question, room, skip)
    if not found.text:
        return Answer(wording.footer(wording.NO_MORE_PASSAGES if skip else wording.NO_PASSAGE), 1)
    last = footer(skip + found.shown) if found.more else wording.footer(wording.NO_MORE_PASSAGES)
    return page.answer([found.text.removesuffix("\n")], last)


def _rank(source: BinaryIO, question: str, max_bytes: int, skip: int) -> "Passages":
    # The previews take a while to load, and the other tools have no need of them.
    from dsh.spill_policy.preview import find_passages

    return find_passages(source, question, max_bytes=max_bytes, skip=skip)


async def _copy(artifact: Artifact) -> BinaryIO:
    await artifact.take_turn()
    if artifact.size <= BLOCK:
        return BytesIO(await artifact.fetch(0, artifact.size))
    try:
        file = artifact.temporary_file()
        await artifact.copy_to(file)
    except OSError as error:
        raise SpillError(wording.cannot_start("search", error.strerror)) from error
    return file
