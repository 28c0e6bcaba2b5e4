"""The read-back tools and their budgets, through every adapter."""

from .hosts.base import read_back


async def test_find_answers_a_question_in_plain_words(host, log):
    find = read_back("spill_find", question="which item was served from the attic?")
    preview, answer = (await host.run({"logs": log}, ["logs"], find)).results
    assert "spill_find" in preview.text
    assert '"/items/17321"' in answer.text
    assert answer.size < 5_000


async def test_grep_counts_tallies_and_inverts(host, log):
    steps = [
        read_back("spill_grep", pattern="the cache", output="count"),
        read_back("spill_grep", pattern=r"from the (\w+)", output="tally"),
        read_back("spill_grep", pattern="the cache", invert=True, context=0),
    ]
    _, count, tally, inverted = (await host.run({"logs": log}, ["logs"], *steps)).results
    assert "35999" in count.text.replace(",", "")
    assert tally.text.index("cache") < tally.text.index("attic")
    assert (inverted.text.count("GET"), inverted.text.count("the attic")) == (1, 1)


async def test_twenty_parallel_reads_share_the_turn_budget(host, log):
    def reads(results):
        return [("spill_read", {"locator": results[0].locators[0], "line": 1 + 500 * n}) for n in range(20)]

    policy = host.new_policy(max_turn_bytes=65_536)
    run = await host.run({"logs": log}, ["logs"], reads, read_back("spill_read"), policy=policy)
    _, *flood, alone = run.results
    assert [f"{500 * n:06} GET" in seen.text for n, seen in enumerate(flood)] == [True] * 20
    assert 50_000 < sum(seen.size for seen in flood) <= 65_536
    assert alone.size > 12_000


async def test_answers_keep_the_token_cap(host, log):
    policy = host.new_policy(max_inline_tokens=300, count_tokens=lambda text: len(text.split()))
    _, answer = (await host.run({"logs": log}, ["logs"], read_back("spill_read"), policy=policy)).results
    assert 150 < len(answer.text.split()) <= 300
