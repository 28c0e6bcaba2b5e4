import dataclasses
import io
import json
import threading

import pytest

from dsh.spill import SpillStorageError
from dsh.spill_policy import SpillPolicy, TextBlock, ToolResult
from dsh.spill_policy.preview import Note, Reading

BIG = "".join(f"línea {number}\n" for number in range(1, 20_001))
SIZE = len(BIG.encode())


@pytest.fixture(params=["bound_text", "bound_text_sync", "post_execute", "post_execute_sync", "bound_file"])
def bound(request, call):
    """Return a function that bounds a text by one of the policy's methods, and gives the text to send."""
    name = request.param

    async def bound(policy, text):
        given = {"post": ToolResult(content=[TextBlock(text)]), "file": io.BytesIO(text.encode())}
        answer = getattr(policy, name)(call, next((given[key] for key in given if key in name), text))
        answer = answer if name.endswith("_sync") else await answer
        return answer.content[0].text if "post" in name else answer or text

    return bound


async def test_each_oversized_result_gives_one_event_in_the_callers_thread(store, call, parse, bound):
    seen = []
    policy = SpillPolicy(store, on_spill=lambda event: seen.append((event, threading.get_ident())))
    await bound(policy, "small")
    replacement = await bound(policy.with_default_hint(lambda ref: "Look."), BIG)
    ((event, thread),) = seen
    assert (event.call, event.error, thread) == (call, None, threading.get_ident())
    assert [(ref.locator, ref.bytes) for ref in event.refs] == [(parse(replacement).locator, SIZE)]
    assert (event.bytes_in, event.bytes_out) == (SIZE, len(replacement.encode()))
    assert event.seconds > 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        event.refs = ()


@pytest.mark.parametrize("on_failure", ["inline", "preview"])
async def test_a_failure_gives_an_event_with_the_error_and_no_ref(bound, on_failure):
    events = []
    sent = await bound(SpillPolicy(None, on_failure=on_failure, on_spill=events.append), BIG)
    (event,) = events
    assert (event.refs, event.bytes_in, event.bytes_out) == ((), SIZE, len(sent.encode()))
    assert isinstance(event.error, SpillStorageError)
    assert (sent is BIG) == (event.kind is None) == (on_failure == "inline")


async def test_an_event_has_a_ref_for_each_label_and_the_kind_of_the_largest(store, call, parse):
    events = []
    value = json.dumps([{"id": number} for number in range(50_000)])
    result = ToolResult(content=[TextBlock(BIG), TextBlock(value, label="structured")])
    blocks = (await SpillPolicy(store, on_spill=events.append).post_execute(call, result)).content
    assert [ref.locator for ref in events[0].refs] == [parse(block.text).locator for block in blocks]
    assert (events[0].kind, events[0].bytes_in) == ("json", SIZE + 1 + len(value))


async def test_a_hook_that_raises_is_logged_and_changes_nothing(store, parse, bound, caplog):
    assert parse(await bound(SpillPolicy(store, on_spill=lambda event: 1 / 0), BIG)).size == SIZE
    assert "ZeroDivisionError" in caplog.text


async def test_a_users_kind_writes_the_preview_and_names_the_event(store, bound):
    class Spanish:
        name = "spanish"

        def read(self, content, max_bytes):
            return Reading(content, [Note(f"{content.line_count} líneas")])

    events = []
    assert "20000 líneas" in await bound(SpillPolicy(store, kinds=[Spanish()], on_spill=events.append), BIG)
    assert events[0].kind == "spanish"
