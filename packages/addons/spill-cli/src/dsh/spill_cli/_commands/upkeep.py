"""The commands that look after a local store: `ls`, `stats` and `prune`."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import click

from dsh.spill import SessionId, SpillStorageError
from dsh.spill.bridge import run_sync
from dsh.spill_cli._commands.options import Size, store_option
from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._store import open_local_stores
from dsh.spill_cli._terminal import human_size, printable, warn
from dsh.spill_local import LocalArtifact, LocalSpillStore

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
    stores = open_local_stores(location)
    artifacts = _artifacts(stores, session)
    if as_json:
        _print(json.dumps([_fields(artifact) for artifact in artifacts], indent=2))
    elif not artifacts:
        warn(f"no artifacts in {stores[0].root}")
    else:
        _print_table([("LOCATOR", "TOOL", "CALL", "SIZE", "AGE"), *map(_row, artifacts)])


@click.command()
@store_option
@click.option("--session", metavar="ID", help="Count only this session.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object with exact sizes.")
def stats(location: str | None, session: SessionId | None, as_json: bool) -> None:
    """Count a local store's spills and bytes by tool.

    The tool with the most bytes comes first. What has expired or been pruned is not counted.
    """
    stores = open_local_stores(location)
    sizes: dict[str, list[int]] = {}
    for artifact in _artifacts(stores, session):
        sizes.setdefault(artifact.info.source.tool_name, []).append(artifact.info.bytes)
    tools = sorted(sizes, key=lambda tool: (-sum(sizes[tool]), tool))
    every_size = [size for tool in tools for size in sizes[tool]]
    if as_json:
        by_tool = [{"tool_name": tool, **_totals(sizes[tool])} for tool in tools]
        _print(json.dumps({**_totals(every_size), "tools": by_tool}, indent=2))
    elif not tools:
        warn(f"no artifacts in {stores[0].root}")
    else:
        rows = [_totals_row(_cell(tool), sizes[tool]) for tool in tools]
        _print_table([("TOOL", "SPILLS", "SIZE", "LARGEST"), *rows, _totals_row("(total)", every_size)])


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
    removed = freed = 0
    failure = None
    for store in open_local_stores(location):
        if location is not None and not store.root.exists():
            warn(f"there is no store at {store.root}")
        if session is not None and older_than is None and max_bytes is None:
            work = store.delete_session(session, dry_run=dry_run)
        else:
            work = store.prune(max_age=older_than, max_bytes=max_bytes, session_id=session, dry_run=dry_run)
        try:
            report = run_sync(work)
            removed, freed = removed + report.artifacts, freed + report.bytes
        except SpillStorageError as error:  # A read-only cache must not keep us from the temporary folder.
            failure = error
    if removed or failure is None:
        count, size = f"{removed} artifact{'' if removed == 1 else 's'}", human_size(freed)
        _print(f"Would remove {count} and free {size}." if dry_run else f"Removed {count} and freed {size}.")
    if failure is not None:
        raise failure


def _artifacts(stores: Sequence[LocalSpillStore], session: SessionId | None) -> list[LocalArtifact]:
    found = [artifact for store in stores for artifact in run_sync(store.artifacts(session))]
    return sorted(found, key=lambda artifact: artifact.info.created)


def _totals(sizes: Sequence[int]) -> dict[str, int]:
    return {"spills": len(sizes), "bytes": sum(sizes), "largest_bytes": max(sizes, default=0)}


def _totals_row(name: str, sizes: Sequence[int]) -> tuple[str, ...]:
    return name, str(len(sizes)), human_size(sum(sizes)), human_size(max(sizes))


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    _print("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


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
