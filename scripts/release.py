"""Build the one distribution that a tag names, or check each against its last release tag."""

import argparse
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    folder: Path


def distributions() -> list[Distribution]:
    found = []
    for path in sorted(ROOT.glob("packages/*/*/pyproject.toml")):
        project = tomllib.loads(path.read_text(encoding="utf-8"))["project"]
        found.append(Distribution(project["name"], project["version"], path.parent))
    return found


def build(tag: str) -> int:
    by_tag = {f"{one.name}-v{one.version}": one for one in distributions()}
    if tag not in by_tag:
        sys.exit(
            f"release: {tag} names no distribution at its current version; choose from {', '.join(by_tag)}"
        )
    chosen = by_tag[tag]
    if (
        f"## {chosen.version}"
        not in (chosen.folder / "CHANGELOG.md").read_text(encoding="utf-8").splitlines()
    ):
        sys.exit(f"release: the changelog of {chosen.name} has no section for {chosen.version}")
    return subprocess.call(
        ["uv", "build", "--no-sources", "--clear", "--out-dir", ROOT / "dist", chosen.folder]
    )


def check_api() -> int:
    broken = False
    for one in distributions():
        if (tag := _last_release(one)) is None:
            print(f"{one.name}: no release tag yet")
            continue
        print(f"{one.name}: against {tag}", flush=True)
        source = (one.folder / "src").relative_to(ROOT)
        module = one.name.replace("-", ".", 1).replace("-", "_")
        command = [sys.executable, "-m", "griffe", "check", module, "--search", str(source), "--against", tag]
        broken |= subprocess.call(command, cwd=ROOT) != 0
    return int(broken)


def _last_release(one: Distribution) -> str | None:
    """Return the highest of the distribution's tags before this commit, which may be a release itself."""
    command = ["git", "tag", "--merged", "HEAD", "--no-contains", "HEAD", "--sort=-version:refname"]
    tags = subprocess.check_output([*command, "--list", f"{one.name}-v[0-9]*"], cwd=ROOT, text=True).split()
    # A pre-release promises nothing, and git would sort it above its final release.
    return next((tag for tag in tags if tag[len(one.name) + 2 :].replace(".", "").isdigit()), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="build into dist/").add_argument("tag", help="such as dsh-spill-v0.1.0")
    commands.add_parser("check-api", help="run griffe check against each last release tag")
    arguments = parser.parse_args()
    return build(arguments.tag) if arguments.command == "build" else check_api()


if __name__ == "__main__":
    sys.exit(main())
