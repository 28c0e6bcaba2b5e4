"""Every adapter tells the policy what the agent is looking for."""

import pytest

from dsh.spill_agents.adapter import Adapter, Conversation, Message, tool_call

from .hosts.base import Recording

FIRST = "Which item was served from the attic, and how fast?"
LATEST = "Now tell me how long the slowest request took."


async def test_the_task_the_reason_and_the_arguments_are_filled(host_in_each_mode, store, log):
    policy = Recording(store)
    steps = ["small"], [], ["small"], [("logs", {"about": "requests"})]
    await host_in_each_mode.run(
        {"logs": log, "small": "ok"}, *steps, policy=policy, prompts=[FIRST, LATEST], says="I will look."
    )
    [call] = policy.calls
    assert (call.task, call.reason, call.arguments) == (LATEST, "I will look.", {"about": "requests"})


async def test_a_short_request_comes_with_the_first(host, store, log):
    policy = Recording(store)
    await host.run({"logs": log}, [], [], ["logs"], policy=policy, prompts=[FIRST, LATEST, "go on"])
    [call] = policy.calls
    assert (call.task, call.reason) == (f"{FIRST}\ngo on", None)


async def test_an_error_has_its_intent_too(host, store, log):
    policy = Recording(store)
    step = [("build", {"about": "all"})]
    await host.run({"build": lambda: host.fail(log)}, step, policy=policy, prompts=[FIRST], says="Building.")
    [call] = policy.calls
    assert (call.task, call.reason, call.arguments) == (FIRST, "Building.", {"about": "all"})


@pytest.mark.parametrize("use_intent", [True, False])
async def test_the_preview_holds_what_the_person_asked_for(host, log, use_intent):
    policy = host.new_policy(preview_bytes=4_096, use_intent=use_intent)
    [seen] = (await host.run({"logs": log}, ["logs"], policy=policy, prompts=[FIRST])).results
    assert ("served from the attic" in seen.text) == use_intent


def conversation(*messages, **known):
    """Each message is a role, perhaps with a colon and a text."""
    return Conversation(messages, lambda line: Message(*line.split(":")) if line else None, **known)


@pytest.mark.parametrize(
    ("messages", "task"),
    [
        ([], ""),
        (["user:go on", "model"], "go on"),
        ([f"user:{FIRST}", "model", "tool", f"user:{LATEST}", "", "user:more", "model"], FIRST),
        ([f"user:{FIRST}", "model", "tool", "model:done", "", f"user:{LATEST}", "model", "tool"], LATEST),
        ([f"user:{FIRST}", "model", "user:", "model"], FIRST),
        ([f"user:{FIRST}", f"user:{LATEST}", "model"], f"{FIRST}\n{LATEST}"),
        ([f"user:{FIRST}", "user:go on", "model", "user:ok", "model"], f"{FIRST}\nok"),
        ([f"user:{FIRST}", "model", "user:続けてください", "model"], f"{FIRST}\n続けてください"),
        (
            [f"user:{FIRST}", "model", "user:請求書の税額が違う理由を調べて", "model"],
            "請求書の税額が違う理由を調べて",
        ),
        ([f"user:{FIRST}", "model", "user:Why is the VAT wrong?", "model"], "Why is the VAT wrong?"),
        (["tool", f"user:{LATEST}", "model", f"user:{FIRST}", "model", "user:ok", "model"], f"{FIRST}\nok"),
    ],
)
def test_the_task_is_what_the_person_wrote(messages, task):
    assert conversation(*messages).task() == task


def test_a_prompt_that_the_framework_reports_is_the_persons_wherever_it_stands():
    assert conversation(f"user:{FIRST}", "model", "tool", f"user:{LATEST}", prompt=LATEST).task() == LATEST


def test_the_reason_is_from_the_latest_turn_only():
    assert conversation("user:go", "model:old", "tool", "model:new", "tool").reason() == "new"
    assert conversation("user:go", "model:old", "tool", "model", "tool").reason() == ""


def test_the_work_does_not_grow_with_the_conversation(store):
    def messages_read(turns, output):
        read = []
        messages = [Message("user", FIRST), *[Message("model"), Message("tool")] * turns]
        policy = Recording(store)
        Adapter(policy).bound_sync(
            tool_call("chat", "logs", "1"),
            output,
            conversation=Conversation(messages, lambda message: read.append(1) or message),
        )
        assert [call.task for call in policy.calls] == ([] if output == "small" else [FIRST])
        return len(read)

    assert messages_read(100_000, "x" * 20_000) == messages_read(5_000, "x" * 20_000)
    assert messages_read(100_000, "small") == 0


def test_a_conversation_that_cannot_be_read_costs_only_the_intent(store, caplog):
    unreadable = Conversation(["the password"], lambda message: {}[message])
    call = tool_call("chat", "logs", "1")
    assert "Full text: " in Adapter(Recording(store)).bound_sync(call, "x" * 20_000, conversation=unreadable)
    assert "KeyError" in caplog.text
    assert "password" not in caplog.text + repr(unreadable)


@pytest.mark.parametrize(
    ("sent", "arguments"),
    [('{"a": 1}', {"a": 1}), ("select 1", {"input": "select 1"}), ("[]", {"input": "[]"})],
)
def test_arguments_may_be_the_text_that_the_model_sent(sent, arguments):
    assert tool_call("chat", "sql", "1", arguments=sent).arguments == arguments
