"""What `dsh.spill_agents.mcp` promises a caller. The proxy's tests cover each shape of result."""

import copy
import subprocess
import sys

import pytest

from dsh.spill_agents.mcp import ErrorOutput, ResourceOutput, ToolList, ToolOutput
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall

CALL = ToolCall(session_id="s", tool_name="fetch", call_id="1")


@pytest.mark.parametrize(
    ("output", "holding"),
    [
        (
            ToolOutput,
            lambda text: {"content": [{"type": "text", "text": text}], "structuredContent": [0.5, text]},
        ),
        (ErrorOutput, lambda text: {"code": 1, "message": text}),
        (ResourceOutput, lambda text: {"contents": [{"uri": "a:1", "text": text}]}),
    ],
)
async def test_what_fits_comes_back_itself_and_nothing_is_changed_in_place(tmp_path, output, holding):
    policy = SpillPolicy(LocalSpillStore(tmp_path / "store"))
    short, long = holding("short"), holding("long\n" * 9000)
    assert await output(short).bound(policy, CALL) is short
    assert await output(long).bound(SpillPolicy(None), CALL) is long
    assert not output(long).fits(policy, CALL)
    assert output(await output(long).bound(policy, CALL)).fits(policy, CALL)
    assert long == holding("long\n" * 9000)


def test_a_page_of_tools_is_not_changed_in_place(tmp_path):
    page = {"tools": [{"name": "a", "outputSchema": {}}]}
    original = copy.deepcopy(page)
    assert ToolList(SpillPolicy(LocalSpillStore(tmp_path))).rewrite(page)["tools"][0] == {"name": "a"}
    assert page == original


def test_no_mcp_sdk_is_imported():
    code = (
        "import sys, dsh.spill_agents.mcp; assert not {'mcp', 'mcp_types', 'pydantic'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
