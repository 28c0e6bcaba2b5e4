"""Every adapter holds each request to `max_history_bytes`, and leaves the stored history alone."""

import itertools
import re

import pytest

from dsh.spill_local import LocalSpillStore

from .hosts.base import first_note, pages, read_first_note


def sizes(run):
    return [sum(seen.size for seen in request) for request in run.requests]


def cuts(run):
    """Count the requests that do not start with the one before, and so miss the provider's cache."""
    return sum(new[: len(old)] != old for old, new in itertools.pairwise(run.requests))


@pytest.mark.parametrize("name", ["langchain", "pydantic_ai", "openai_agents", "strands", "adk"])
async def test_two_hundred_calls_fit_and_the_first_can_be_read(make_host, name, tmp_path_factory):
    host = make_host(name)
    # Each note holds a locator and counts towards the budget, so the root is short.
    policy = host.new_policy(LocalSpillStore(tmp_path_factory.mktemp("s")), max_history_bytes=65_536)
    run = await host.run({"page": pages()}, *[["page"]] * 200, read_first_note, policy=policy)
    assert len(run.requests) == 202
    assert 50_000 < max(sizes(run)) <= 65_536
    assert "the code of page 0 is 1000" in run.results[-1].text
    assert cuts(run) <= 50
    page = pages()
    assert [seen.text for seen in run.stored[:200]] == [page() for _ in range(200)]


async def test_old_results_are_cleared_in_every_mode_and_across_runs(host_in_each_mode, artifacts):
    host, page = host_in_each_mode, pages()
    steps = [*[["page"]] * 6, [], *[["page"]] * 2, read_first_note]
    run = await host.run(
        {"page": pages()},
        *steps,
        policy=host.new_policy(max_history_bytes=16_384),
        prompts=["go", "go on"],
        session="chat-1",
        session_id="chat-1" if host.name == "openai_agents" else None,
        authorize=lambda session, info: session == info.owner.session_id == "chat-1",
    )
    assert max(sizes(run)) <= 16_384
    assert "the code of page 0 is 1000" in run.results[-1].text
    assert [seen.text for seen in run.stored[:8]] == [page() for _ in range(8)]
    assert len(artifacts()) == sum("Full text: " in seen.text for seen in run.results)


async def test_a_cleared_result_keeps_its_id_its_error_flag_and_its_image(host):
    page = pages()
    tools = {"shot": host.with_image(page()), "build": lambda: host.fail(page()), "page": page}
    policy = host.new_policy(max_history_bytes=16_384)
    run = await host.run(tools, ["shot"], ["build"], *[["page"]] * 4, policy=policy)
    shot, build, *_ = run.results
    assert [seen.call_id for seen in run.results] == [f"call-{n}" for n in range(6)]
    assert max(shot.size, build.size) < 500
    assert ("shot" in shot.text, "build" in build.text, shot.images) == (True, True, 1)
    # OpenAI Agents has no error flag.
    assert build.is_error or host.name == "openai_agents"


async def test_the_newest_turn_and_keep_tools_stay(host):
    policy = host.new_policy(max_history_bytes=16_384, keep_tools=["plan"])
    run = await host.run({"plan": pages(), "page": pages()}, ["plan"], ["page"], ["page"] * 5, policy=policy)
    assert [seen.size > 4_000 for seen in run.results] == [True, False, *[True] * 5]


@pytest.mark.parametrize("name", ["langchain", "strands", "adk"])  # The others refuse a repeated id.
async def test_calls_that_share_an_id_keep_their_names_and_their_turn(make_host, name):
    host = make_host(name)
    host.ids = itertools.repeat(0)
    policy = host.new_policy(max_history_bytes=16_384, keep_tools=["plan"])
    run = await host.run({"plan": pages(), "page": pages()}, ["plan", "page"], ["page"] * 5, policy=policy)
    assert [seen.size > 4_000 for seen in run.results] == [True, False, *[True] * 5]


async def test_a_spilled_result_leads_to_its_full_text_and_read_back_answers_are_cleared(host, log, events):
    def read(results):
        return [("spill_read", {"locator": events[0].refs[0].locator, "count": 100})]

    policy = host.new_policy(max_history_bytes=32_768)
    run = await host.run({"logs": log, "page": pages()}, ["logs"], read, *[["page"]] * 8, policy=policy)
    assert max(seen.size for seen in run.results[:2]) < 500
    assert first_note(run.results) == events[0].refs[0].locator


async def test_a_structured_result_is_cleared(host):
    rows = {"rows": [{"id": n} for n in range(400)]}
    policy = host.new_policy(max_history_bytes=16_384)
    run = await host.run({"rows": rows, "page": pages()}, ["rows"], *[["page"]] * 4, policy=policy)
    with open(first_note(run.results)) as saved:
        assert re.findall(r"\d+", saved.read()) == [str(n) for n in range(400)]


async def test_results_stay_if_they_cannot_be_saved(host, broken_store):
    policy = host.new_policy(broken_store, max_history_bytes=8_192)
    run = await host.run({"page": pages()}, *[["page"]] * 4, policy=policy)
    assert run.results == run.stored


async def test_without_a_budget_nothing_is_cleared(host, artifacts):
    run = await host.run({"page": pages()}, ["page"] * 10, ["page"] * 10)
    assert run.results == run.stored
    assert not artifacts()


async def test_a_conversation_that_the_server_holds_gets_one_warning(host, artifacts, caplog):
    policy = host.new_policy(max_history_bytes=8_192)
    await host.run({"page": pages()}, *[["page"]] * 4, policy=policy, agent={"held_by_server": True})
    assert caplog.text.count("max_history_bytes has no effect") == 1
    assert not artifacts()
