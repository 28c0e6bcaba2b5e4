"""The `run` and `pipe` commands."""

import os
import shlex
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from dsh.spill import CallId, SessionId
from dsh.spill.bridge import run_sync
from dsh.spill_cli._capture.encoding import checked, converted
from dsh.spill_cli._capture.sources import Command, Input
from dsh.spill_cli._capture.spool import Spool
from dsh.spill_cli._commands.options import Size, cap_option, store_option
from dsh.spill_cli._os import STOP_SIGNALS, USER_SIGNALS, caught_signals, launch_failure, print_bytes
from dsh.spill_cli._store import open_store, portable
from dsh.spill_cli._terminal import Progress, warn
from dsh.spill_policy import SpillPolicy, ToolCall

# The status that `timeout` and `env` use for a failure of their own, apart from the command's.
_CUT_SHORT = 125


class _Capture:
    """Takes one output in, and then prints it or its replacement."""

    def __init__(
        self,
        spool: Spool,
        *,
        location: str | None,
        max_inline_bytes: int,
        session: str,
        max_artifact_bytes: int,
        encoding: str | None,
    ) -> None:
        store = open_store(location)
        self._store_flag = "" if location is None else f" --store {shlex.quote(portable(location, store))}"
        self._policy = SpillPolicy(
            store,
            max_inline_bytes=max_inline_bytes,
            preview_bytes=max_inline_bytes - len("\n"),
            hint=lambda _: self._hint(),
            # A gigabyte may take long, and a remote store has a deadline of its own.
            save_timeout=None,
        )
        self._spool = spool
        self._session = SessionId(session)
        self._limit = max_artifact_bytes
        self._encoding = encoding
        self._cut = False
        self._replacement: str | None = None

    def take(self, source: Command | Input, name: str) -> int:
        """Read the source, save it if it is over the cap, and return the exit status."""
        try:
            self._read(source)
        finally:
            status = source.finish()
        if self._spool.file is not None:
            call = ToolCall(session_id=self._session, tool_name=name, call_id=CallId(str(os.getpid())))
            self._replacement = run_sync(self._policy.bound_file(call, self._spool.file))
        return _CUT_SHORT if self._cut else status

    def print(self) -> None:
        if self._replacement is None:
            self._spool.print()
        else:
            print_bytes(f"{self._replacement}\n".encode()[: self._policy.max_inline_bytes])
        if self._cut:
            warn(f"stopped reading at {self._limit} bytes; raise --max-artifact-bytes to keep more")

    def _read(self, source: Command | Input) -> None:
        chunks = source.chunks()
        with Progress() as progress:
            for chunk in checked(chunks) if self._encoding is None else converted(chunks, self._encoding):
                room = self._limit - self._spool.size
                self._spool.write(chunk[:room])
                if len(chunk) > room:
                    self._cut = True
                    return
                if self._spool.file is not None:
                    progress.show(self._spool.size)

    def _hint(self) -> str:
        cut = (
            "Reading stopped at --max-artifact-bytes, so the output went on past this.\n" if self._cut else ""
        )
        return (
            f"{cut}Search it with `dsh-spill grep{self._store_flag} PATTERN LOCATOR`, "
            f"or page with `dsh-spill read{self._store_flag} LOCATOR --line N`."
        )


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            "".encode(name)
    except (LookupError, ValueError) as error:
        raise click.BadParameter(f"{name!r} is not a text encoding; try utf-16, cp1252 or cp932") from error
    return name


def _capture_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in (
        click.option(
            "--encoding",
            metavar="NAME",
            callback=_known_encoding,
            help="Convert from this encoding to UTF-8.",
        ),
        click.option(
            "--max-artifact-bytes",
            type=Size(1),
            default="1GiB",
            show_default=True,
            help=f"Stop reading past this size, and exit with {_CUT_SHORT}.",
        ),
        click.option(
            "--session", metavar="ID", default="cli", show_default=True, help="The artifact's owner."
        ),
        cap_option,
        store_option,
    ):
        command = option(command)
    return command


@click.command(context_settings={"allow_interspersed_args": False})
@_capture_options
@click.argument("command", nargs=-1, required=True)
def run(command: tuple[str, ...], **options: Any) -> int:
    """Run a command and bound its output.

    Its stdout and stderr are merged in order. Stdin and signals are passed on, and its status is ours.
    """
    with Spool() as spool:
        capture = _Capture(spool, **options)
        with caught_signals(STOP_SIGNALS + USER_SIGNALS) as signals:
            try:
                source = Command(command, signals)
            except OSError as error:
                return launch_failure(command, error)
            status = capture.take(source, os.path.basename(command[0]))
        capture.print()
    return status


@click.command()
@_capture_options
@click.argument("file", type=click.File("rb"), default="-")
def pipe(file: BinaryIO, **options: Any) -> int:
    """Bound the content of a file, or of stdin."""
    with Spool() as spool:
        capture = _Capture(spool, **options)
        with caught_signals(STOP_SIGNALS) as signals:
            status = capture.take(Input(file.fileno(), signals), "pipe")
        capture.print()
    return status
