import json

import pytest

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools

FILLER = "".join(f"Paragraph {n} is about the weather, which was mild.\n\n" for n in range(2000))
ANSWER = "The invoice total is wrong because VAT is rounded twice."


@pytest.mark.parametrize("copies", [1, 30], ids=["in memory", "in a file"])
async def test_the_best_passage_comes_with_its_line_number(copies, shelf):
    locator = shelf.put(FILLER * copies + ANSWER + "\n\n" + FILLER)
    answer = await SpillTools(shelf).find(locator, "Why is the VAT wrong?")
    assert f"{4000 * copies + 1}:{ANSWER}" in answer


async def test_a_record_in_one_line_of_json_is_found(shelf):
    users = [{"id": n, "name": "Ophelia" if n == 1234 else "Anon", "mail": f"u{n}@x"} for n in range(3000)]
    answer = await SpillTools(shelf).find(shelf.put(json.dumps({"users": users})), "Ophelia's mail")
    assert "u1234@x" in answer


async def test_the_next_calls_give_the_other_passages_in_pages_of_4_kb(shelf, follow):
    notes = [f"Refund {n} was approved after a long and careful review of the whole case." for n in range(90)]
    text = "".join(f"{note}\n\n{FILLER[:2000]}\n\n" for note in notes)
    pages = await follow(
        SpillTools(shelf), "spill_find", {"locator": shelf.put(text), "question": "refund"}, 4096
    )
    assert len(pages) > 1
    assert all(any(note in page.text for page in pages) for note in notes)


async def test_a_long_question_is_not_repeated(shelf):
    answer = await SpillTools(shelf).find(
        shelf.put(f"{ANSWER}\n\n{FILLER[:2000]}\n\n" * 90), "Why is the VAT wrong? " * 50
    )
    assert '"question": "<as before>"' in answer


@pytest.mark.parametrize("text", ["", FILLER], ids=["empty", "other words"])
async def test_no_passage_is_status_1(text, shelf):
    answer = await SpillTools(shelf).answer("spill_find", {"locator": shelf.put(text), "question": "zebra"})
    assert (answer.status, answer.text[:11]) == (1, "[No passage")


async def test_an_empty_question_is_refused(shelf):
    with pytest.raises(SpillError, match="question is empty"):
        await SpillTools(shelf).find(shelf.put(FILLER), " ")
