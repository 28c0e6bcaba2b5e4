"""The settings that `config` prints, in the real Claude Code with a scripted model.

These run only if TEST_CLAUDE_CODE names a copy of the program: docs/coding-agents.md says how to get one. It
gets a network of its own with only loopback, an empty environment, a new home and a dummy key.
"""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

AGENT = os.environ.get("TEST_CLAUDE_CODE")
HERE = Path(__file__).parent
tool_results = runpy.run_path(str(HERE / "scripted_run.py"))["tool_results"]

pytestmark = pytest.mark.skipif(not AGENT, reason="TEST_CLAUDE_CODE does not name a copy of Claude Code")

ERROR = "vat.c:41:7: error: rate undeclared"
BUILD = f"""for n in $(seq 30000); do echo "[$n/30000] compiling module_$n.c"
[ $n = 15000 ] && echo '{ERROR}' >&2; done; exit 2"""
LOCATOR = "<<Full text: (.+)>>"


def bash(command, reason="", **options):
    return [reason, "Bash", {"command": command, **options}]


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work/sub").mkdir(parents=True)
    (tmp_path / "work/build.sh").write_text(BUILD)
    return tmp_path / "work"


@pytest.fixture
def agent(tmp_path, work):
    """Return a function that plays the model's turns, and gives each result as the next request had it."""

    def run(*turns, allow=("Bash", "mcp__logs"), deny=(), prefix=True, task="Fix the build."):
        settings = json.loads(subprocess.check_output(["dsh-spill", "config", "claude-code"]))
        if not prefix:
            del settings["env"]["CLAUDE_CODE_SHELL_PREFIX"]
        settings["permissions"] = {"allow": allow, "deny": deny, "defaultMode": "default"}
        for folder in ("home/.claude", "tmp"):
            (tmp_path / folder).mkdir(parents=True)
        (tmp_path / "home/.claude/settings.json").write_text(json.dumps(settings))
        (tmp_path / "script.json").write_text(json.dumps(turns))
        servers = {"mcpServers": {"logs": {"command": sys.executable, "args": [str(HERE / "log_server.py")]}}}
        path = f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        command = [
            *("env", "-i", f"PATH={path}", f"HOME={tmp_path}/home", f"TMPDIR={tmp_path}/tmp"),
            *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
            *(sys.executable, HERE / "scripted_run.py", tmp_path / "script.json", tmp_path / "requests.json"),
            *(AGENT, "--print", task, "--mcp-config", json.dumps(servers)),
        ]
        subprocess.run(command, cwd=work, check=True)
        requests = json.loads((tmp_path / "requests.json").read_text())
        return [tool_results(requests[index + 1])[index] for index in range(len(turns))]

    return run


def test_a_builds_error_reaches_the_model_and_one_call_reads_back(agent, stored, root):
    (build, failed), (answer, answer_failed) = agent(
        bash("sh build.sh"),
        bash(f"dsh-spill grep --store {root} module_22222 {LOCATOR}"),
        allow=["Bash(sh build.sh)", "Bash(dsh-spill grep *)"],
    )
    assert failed
    assert build.startswith("Exit code 2\n")
    assert ERROR in build
    assert len(build.removeprefix("Exit code 2\n").encode()) <= 9000
    assert len(stored(build)) > 1_000_000
    assert "module_22222" not in build
    assert not answer_failed
    assert "22223:[22222/30000] compiling module_22222.c" in answer


def test_the_hook_alone_bounds_a_success_but_the_error_of_a_failure_is_lost(agent, stored):
    (failure, _), (success, _) = agent(bash("sh build.sh"), bash("sh build.sh || true"), prefix=False)
    assert ERROR not in failure
    assert ERROR in success
    assert len(success.encode()) <= 16_384
    assert len(stored(success)) > 1_000_000


def test_the_folder_stays_and_nothing_is_bounded_twice(agent, work, root):
    (first, _), (folder, _), (page, _), (long_page, _) = agent(
        bash("cd sub; printf %050000d 1"),
        bash("pwd"),
        bash(f"dsh-spill read {LOCATOR} --byte 0"),
        bash(f"dsh-spill read {LOCATOR} --byte 0 --max-inline-bytes 25000"),
    )
    assert first.count("Full text: ") == 1
    assert Path(folder).samefile(work / "sub")
    assert 8000 < len(page) <= 9000
    assert 24_000 < len(long_page) <= 25_000
    assert len(list(root.glob("*/*.txt"))) == 1


def test_permission_rules_match_the_models_own_command(agent, work):
    results = agent(
        bash("touch allowed"),
        bash("touch denied"),
        bash("mkdir unlisted"),
        allow=["Bash(touch *)"],
        deny=["Bash(touch denied)"],
    )
    assert [failed for _, failed in results] == [False, True, True]
    assert {path.name for path in work.iterdir()} == {"allowed", "build.sh", "sub"}


def test_a_background_command_shows_all_its_output_as_it_comes(agent, work):
    os.mkfifo(work / "fifo")
    _, (seen, _), _ = agent(
        bash("seq 5000; echo listening; echo >fifo; cat fifo", run_in_background=True),
        bash(r"cat fifo >/dev/null; tail -n2 <<written to: (\S+output)>>"),
        bash("echo >fifo"),
    )
    assert seen == "5000\nlistening"


def test_a_server_starts_through_the_prefix_and_the_hook_bounds_its_results(agent):
    calls = [
        ("text", 1500),
        ("text", 30_000),
        ("structured", 1500),
        ("structured", 30_000),
        ("picture", 1500),
    ]
    turns = [["", f"mcp__logs__{tool}", {"count": count}] for tool, count in calls]
    for (text, failed), (_, count) in zip(agent(*turns, task="Did order 777 ship?"), calls, strict=True):
        assert not failed
        assert len(text.encode()) <= 16_384
        assert "order 777 shipped" in text
        assert f"order {count - 1} shipped" in text
