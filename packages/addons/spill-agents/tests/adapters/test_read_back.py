"""The read-back tools and their budgets, through every adapter."""

from .hosts.base import read_back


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
