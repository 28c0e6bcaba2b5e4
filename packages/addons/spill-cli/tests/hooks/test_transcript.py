import json

import pytest

from dsh.spill_cli._hooks import transcript
from dsh.spill_policy import ToolCall

TASK = "Why is the VAT wrong?"


def intent(path, call_id="toolu_01", **arguments):
    call = ToolCall(session_id="session", tool_name="Bash", call_id=call_id, arguments=arguments)
    call = transcript.with_intent(call, str(path))
    return call.task, call.reason


def user(text, **flags):
    return {"type": "user", "message": {"role": "user", "content": text}, **flags}


def test_a_call_is_found_by_its_id_or_its_command(recorded, write_transcript):
    path = write_transcript(recorded("transcript"))
    assert intent(path) == intent(path, "4711", command="seq 5000") == (TASK, "I will look.")


def test_a_call_that_is_not_written_yet_has_no_reason(recorded, write_transcript):
    assert intent(write_transcript(recorded("transcript")), "toolu_02", command="make") == (TASK, "")


def test_what_the_host_writes_as_the_user_is_not_the_task(recorded, write_transcript):
    others = [
        user("The skill says to check the depots first.", isMeta=True),
        user("The conversation so far was about depots.", isCompactSummary=True),
        user("<task-notification>The build has finished.</task-notification>"),
        user([{"type": "text", "text": "[Request interrupted by user]"}]),
    ]
    assert intent(write_transcript(recorded("transcript") + others)) == (TASK, "I will look.")


def test_a_short_request_is_joined_to_the_first(recorded, write_transcript):
    assert intent(write_transcript([*recorded("transcript"), user("yes, go on")]))[0] == f"{TASK}\nyes, go on"


def test_only_the_end_is_read_and_the_hosts_copy_of_the_request_is_used(recorded, write_transcript):
    later = [row for row in recorded("transcript") if row != user(TASK, isSidechain=False)]
    rows = [user("An older request, which is far back."), {"type": "attachment", "text": "x" * 3_000_000}]
    assert intent(write_transcript(rows + later)) == (TASK, "I will look.")


def test_rows_that_cannot_be_read_are_passed_over(recorded, write_transcript):
    odd = [None, [], user(None), user([None, {"type": "text", "text": 1}]), {"type": "assistant"}]
    path = write_transcript(recorded("transcript") + odd)
    with path.open("ab") as file:
        file.write(b"\xff\n" + json.dumps(user("half written")).encode()[:-5])
    assert intent(path) == (TASK, "I will look.")


@pytest.mark.parametrize("name", ["missing", ""])
def test_without_a_transcript_there_is_no_intent(tmp_path, name):
    assert intent(tmp_path / name) == ("", "")


def test_a_subagent_has_its_own_transcript(recorded, tmp_path):
    path = transcript.of_event(recorded("events", "shell") | {"agent_id": "a17"})
    assert tmp_path / "home/.claude/projects/project/session/subagents/agent-a17.jsonl" == tmp_path / path
