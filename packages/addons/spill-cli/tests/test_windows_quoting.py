"""The commands that we suggest on Windows, run by a real bash and a real PowerShell on any system."""

import json
import shutil
import subprocess
import sys

import pytest

from dsh.spill_cli._os.windows_quoting import shell_line

WORDS = [
    *["grep", "--line", "-1", "--", "-a.b", "-x:y", "1kb", "007", "a,b", "@all", "#1", "~", "*", "語 é"],
    *["C:/Users/Ann Lee/x.txt", "C:/Users/O'Brien/x", "C:/it's $HOME/`x`", "it\u2019s", "a\u2019 $x"],
    *[r"\d+\.\w$", "$(echo no)", "a;b|c&d>e", "'quoted'", ".[] | {id}", 'select(.a == "b")', "a''b!"],
]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a script with a #! line")
@pytest.mark.parametrize("folder", ["plain", "My Tools", "O'Brien $x"])
@pytest.mark.parametrize("shell", [["bash", "-c"], ["pwsh", "-NoProfile", "-Command"]], ids=["bash", "pwsh"])
def test_each_shell_gets_the_same_words(tmp_path, monkeypatch, shell, folder):
    if shutil.which(shell[0]) is None:
        pytest.skip(f"needs {shell[0]}")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    program = tmp_path / folder / "show"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\nimport json, sys; print(json.dumps(sys.argv[1:]))")
    program.chmod(0o700)
    assert json.loads(subprocess.check_output([*shell, shell_line([str(program), *WORDS])])) == WORDS
