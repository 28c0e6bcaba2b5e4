"""The `ls` and `prune` commands."""

import json
import re
from datetime import UTC, datetime

import click

from dsh.spill import SessionId
from dsh.spill.bridge import run_sync
from dsh.spill_cli._commands.options import Size, store_option
from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._store import open_local_store
from dsh.spill_cli._terminal import human_size, printable, warn
from dsh.spill_local import LocalArtifact

_SECONDS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_WIDEST_ID = 32


def _duration(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    # An upper-case M is refused, since it might mean months.
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([wdhmsWDHS])", text.strip())
    if match is None:
        raise click.BadParameter(f"{text!r} is not an age; write it like 90s, 15m, 12h, 30d or 2w")
    return float(match[1]) * _SECONDS[match[2].lower()]


@click.command()
@store_option
@click.option("--session", metavar="ID", help="List only this session.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array with every recorded field.")
def ls(location: str | None, session: SessionId | None, as_json: bool) -> None:
    """List the artifacts in a local store.

    The oldest comes first. AGE counts from the last use.
    """
    store = open_local_store(location)
    artifacts = run_sync(store.artifacts(session))
    if as_json:
        _print(json.dumps([_fields(artifact) for artifact in artifacts], indent=2))
    elif not artifacts:
        warn(f"no artifacts in {store.root}")
    else:
        rows = [("LOCATOR", "TOOL", "CALL", "SIZE", "AGE"), *map(_row, artifacts)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        _print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


@click.command()
@store_option
@click.option(
    "--older-than", metavar="AGE", callback=_duration, help="Remove what is unused for this long: 30d."
)
@click.option("--max-bytes", type=Size(), help="Remove the least recently used down to this total: 5GB.")
@click.option("--session", metavar="ID", help="Touch only this session. With no limit, remove all of it.")
@click.option("--dry-run", is_flag=True, help="Report, but remove nothing.")
def prune(
    location: str | None,
    older_than: float | None,
    max_bytes: int | None,
    session: SessionId | None,
    dry_run: bool,
) -> None:
    """Remove artifacts from a local store.

    Abandoned partial writes always go. In the default store, --older-than is 30d unless you give it.
    """
    store = open_local_store(location)
    if location is not None and not store.root.exists():
        warn(f"there is no store at {store.root}")
    if session is not None and older_than is None and max_bytes is None:
        work = store.delete_session(session, dry_run=dry_run)
    else:
        work = store.prune(max_age=older_than, max_bytes=max_bytes, session_id=session, dry_run=dry_run)
    report = run_sync(work)
    count = f"{report.artifacts} artifact{'' if report.artifacts == 1 else 's'}"
    size = human_size(report.bytes)
    _print(f"Would remove {count} and free {size}." if dry_run else f"Removed {count} and freed {size}.")


def _print(text: str) -> None:
    print_bytes(f"{text}\n".encode())


def _fields(artifact: LocalArtifact) -> dict[str, object]:
    info = artifact.info
    return {
        "locator": artifact.locator,
        "session_id": info.owner.session_id,
        "tool_name": info.source.tool_name,
        "call_id": info.source.call_id,
        "label": info.source.label,
        "bytes": info.bytes,
        "created": info.created.isoformat(),
        "last_used": artifact.last_used.isoformat(),
    }


def _row(artifact: LocalArtifact) -> tuple[str, ...]:
    source = artifact.info.source
    seconds = max((datetime.now(UTC) - artifact.last_used).total_seconds(), 0)
    unit = next((unit for unit in "dhm" if seconds >= _SECONDS[unit]), "s")
    age = f"{seconds // _SECONDS[unit]:.0f}{unit}"
    size = human_size(artifact.info.bytes)
    return printable(artifact.locator), _cell(source.tool_name), _cell(source.call_id), size, age


def _cell(text: str) -> str:
    shown = printable(text[: _WIDEST_ID + 1]) or "-"
    return shown if len(shown) <= _WIDEST_ID else shown[: _WIDEST_ID - 3] + "..."
