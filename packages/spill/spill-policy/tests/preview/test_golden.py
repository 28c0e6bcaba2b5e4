"""Pins the whole preview of each file in fixtures/, so that no change to what a model reads goes unseen.

To add a case, put a real tool's output in fixtures/. After a deliberate change, run
`pytest packages/spill/spill-policy --rewrite-golden -k golden`, and read the diff of golden/.
"""

from pathlib import Path

import pytest

from dsh.spill_policy import SpillPolicy

FIXTURES = Path(__file__).parent / "fixtures"
GOLDEN = Path(__file__).parent / "golden"
NAMES = sorted(path.name for path in FIXTURES.iterdir())
CAPS = (1024, 2048, 4096)
"""In bytes, without the notice's locator and hint, whose lengths depend on the machine."""


@pytest.mark.parametrize("name", NAMES)
def test_preview_matches_its_golden_file(name, store, call, parse, request):
    text = (FIXTURES / name).read_bytes().decode()
    probe = parse(SpillPolicy(store, max_inline_bytes=CAPS[-1]).bound_text_sync(call, text))
    extra = len(probe.locator.encode()) + len(probe.hint.encode())

    previews = ""
    for cap in CAPS:
        shown = parse(SpillPolicy(store, max_inline_bytes=cap + extra).bound_text_sync(call, text))
        previews += f"##### cap {cap}, bytes not shown: {shown.omitted}\n{shown.preview}\n"

    golden = GOLDEN / f"{name}.txt"
    if request.config.getoption("--rewrite-golden"):
        golden.write_bytes(previews.encode())
    assert previews == golden.read_bytes().decode(), "if the change is meant, run pytest --rewrite-golden"


def test_every_golden_file_has_its_fixture():
    assert sorted(path.name.removesuffix(".txt") for path in GOLDEN.iterdir()) == NAMES
