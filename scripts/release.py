"""Build the one distribution that a tag names, or check the API of each against its last release."""

import argparse
import functools
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Version 0.1.0 of every distribution. It has no tags, so it is the last release of any that has none.
FIRST_RELEASE = "5d63bafd6e86c8e78c4e54db2e72625e5f2d76e5"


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
    # These need griffe, and a build runs with nothing installed.
    from api_breaks import find_breaks, load_commit
    from catalog_stubs import load

    if _git("rev-parse", "--is-shallow-repository") == "true":
        sys.exit("release: a shallow clone may lack the last release; run git fetch --unshallow --tags")
    current = load(ROOT)
    load_release = functools.cache(load_commit)
    breaks: list[str] = []
    for one in distributions():
        release = _last_release(one) or _first_release()
        print(f"{one.name}: against {release}")
        package = one.name.removeprefix("dsh-").replace("-", "_")
        # A distribution that is newer than the release has promised nothing yet.
        if old := load_release(ROOT, release).modules.get(package):
            breaks += find_breaks(old, current.modules.get(package))
    for line in breaks:
        print(line, file=sys.stderr)
    return 1 if breaks else 0


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def _first_release() -> str:
    try:
        return _git("rev-parse", "--quiet", "--verify", "--short", f"{FIRST_RELEASE}^{{commit}}")
    except subprocess.CalledProcessError:
        sys.exit(f"release: there is no release to compare with; fetch the tags, or commit {FIRST_RELEASE}")


def _last_release(one: Distribution) -> str | None:
    """Return the highest of the distribution's tags before this commit, which may be a release itself."""
    earlier = ["--merged", "HEAD", "--no-contains", "HEAD", "--sort=-version:refname"]
    tags = _git("tag", *earlier, "--list", f"{one.name}-v[0-9]*").split()
    # A pre-release promises nothing, and git would sort it above its final release.
    return next((tag for tag in tags if tag[len(one.name) + 2 :].replace(".", "").isdigit()), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("build", help="build into dist/").add_argument("tag", help="such as dsh-spill-v0.2.0")
    commands.add_parser("check-api", help="fail if a public API breaks that of the last release")
    arguments = parser.parse_args()
    return build(arguments.tag) if arguments.command == "build" else check_api()


if __name__ == "__main__":
    sys.exit(main())
