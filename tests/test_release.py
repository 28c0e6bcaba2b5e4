import subprocess
import sys
import tomllib

import pytest

LOCAL = "packages/spill/spill-local"


def release(clone, *args):
    return subprocess.run(
        [sys.executable, clone / "scripts/release.py", *args], capture_output=True, text=True
    )


@pytest.fixture
def version(clone):
    return tomllib.loads((clone / LOCAL / "pyproject.toml").read_text())["project"]["version"]


def test_a_tag_builds_its_distribution_alone(clone, version, require_program):
    require_program("uv")
    assert release(clone, "build", f"dsh-spill-local-v{version}").returncode == 0
    assert sorted(path.name for path in (clone / "dist").glob("dsh*")) == [
        f"dsh_spill_local-{version}-py3-none-any.whl",
        f"dsh_spill_local-{version}.tar.gz",
    ]


def test_a_tag_with_the_wrong_version_or_no_changelog_entry_builds_nothing(clone, version):
    assert "names no distribution" in release(clone, "build", "dsh-spill-local-v99.0.0").stderr
    (clone / LOCAL / "CHANGELOG.md").write_text("# Changelog\n")
    assert "has no section" in release(clone, "build", f"dsh-spill-local-v{version}").stderr
    assert not (clone / "dist").exists()


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("durable: bool = False,", "flush: bool = False,", 1),
        ("async def delete_session(", "async def drop_session(", 1),
        ("durable: bool = False,", "durable: bool = False, extra: int = 0,", 0),
    ],
    ids=["argument", "method", "addition"],
)
def test_a_break_since_the_last_tag_fails_the_api_check(clone, old, new, status):
    for tag in ("dsh-spill-v0.0.1", "dsh-spill-local-v0.0.1", "dsh-spill-local-v0.0.1rc1"):
        subprocess.run(["git", "tag", tag], cwd=clone, check=True)
    path = clone / LOCAL / "src/dsh/spill_local/_store.py"
    path.write_text(path.read_text().replace(old, new))
    subprocess.run(["git", "commit", "-qam", "2"], cwd=clone, check=True)
    result = release(clone, "check-api")
    assert "dsh-spill-local: against dsh-spill-local-v0.0.1\n" in result.stdout
    assert (result.returncode, "was removed" in result.stderr) == (status, bool(status))
