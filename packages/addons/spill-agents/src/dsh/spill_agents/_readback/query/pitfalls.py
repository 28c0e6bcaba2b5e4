"""Notices what in a table would make a filter give a wrong result with no error.

jq adds text by joining it and ranks any text above any number, so a column that only looks like numbers
gives nonsense. A row of totals doubles a sum.
"""

import json
import re

from dsh.spill_agents._readback import wording

_SAMPLE = 20
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d[\d.,\s]{0,40}\D{0,3}")
_TOTAL = re.compile(r'(?i)":\s*"(?:grand )?(?:totals?|sum):?"')


def pitfalls(rows: list[str], filter: str) -> str:
    """Return a warning about these rows of JSON text and the columns that `filter` names, or nothing."""
    sample = [json.loads(row) for row in rows[:_SAMPLE]]
    if not all(isinstance(row, dict) for row in sample):
        return ""
    notes = [wording.TOTAL_ROW] if _TOTAL.search(rows[-1]) and not _TOTAL.search(rows[-2]) else []
    for column in sample[0]:
        if re.search(rf'[."]{re.escape(column)}(?!\w)', filter):
            texts = [cell for row in sample if isinstance(cell := row.get(column), str)]
            if 2 * sum(bool(_LIKE_A_NUMBER.fullmatch(text)) for text in texts) > len(sample):
                cells = (json.loads(row).get(column) for row in rows)
                odd = next(
                    (
                        cell
                        for cell in cells
                        if isinstance(cell, str) and cell and not _NUMBER.fullmatch(cell)
                    ),
                    texts[0],
                )
                return " ".join([*notes, wording.text_column(column, odd)])
    return " ".join(notes)
