"""Takes in the output of a command or a pipe, and prints it or its preview.

Output goes from a source (`sources`), through a check or change of its encoding (`encoding`), into a holding
place (`spool`). If it ends within the cap it is printed as it is. Only otherwise is `replacement` imported,
and with it asyncio, the store and the previews.
"""

import os
from collections.abc import Mapping, Sequence

from dsh.spill_cli import _os
from dsh.spill_cli._capture.encoding import checked, converted
from dsh.spill_cli._capture.settings import Settings
from dsh.spill_cli._capture.sources import Command, Input
from dsh.spill_cli._capture.spool import Spool
from dsh.spill_cli._store import check_location
from dsh.spill_cli._terminal import Progress, warn

__all__ = ["CUT_SHORT", "Settings", "bound_input", "run_command"]

# The status that `timeout` and `env` use for a failure of their own, apart from the command's.
CUT_SHORT = 125


def run_command(
    command: Sequence[str],
    settings: Settings,
    *,
    tool_name: str | None = None,
    arguments: Mapping[str, object] | None = None,
) -> int:
    """Run a command, print its bounded output, and return the exit status.

    The artifact is recorded under `tool_name`, and `arguments` steer the preview. They default to the
    program's name and the command line.
    """
    with _Capture(settings) as capture:
        with _os.caught_signals(_os.STOP_SIGNALS + _os.USER_SIGNALS) as signals:
            try:
                source = Command(command, signals)
            except OSError as error:
                return _os.launch_failure(command, error)
            status = capture.take(
                source,
                tool_name or os.path.basename(command[0]),
                {"command": " ".join(command)} if arguments is None else arguments,
            )
        capture.print()
    return status


def bound_input(fd: int, settings: Settings) -> int:
    """Read a descriptor to its end, print its bounded content, and return the exit status."""
    with _Capture(settings) as capture:
        with _os.caught_signals(_os.STOP_SIGNALS) as signals:
            status = capture.take(Input(fd, signals), "pipe", {})
        capture.print()
    return status


class _Capture:
    """Takes one output in, and then prints it or its replacement."""

    def __init__(self, settings: Settings) -> None:
        check_location(settings.location)
        self._settings = settings
        self._spool = Spool(stream_bytes=settings.max_inline_bytes // 2 if settings.stream else 0)
        self._cut = False
        self._replacement: bytes | None = None

    def __enter__(self) -> "_Capture":
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._spool.close()

    def take(self, source: Command | Input, tool_name: str, arguments: Mapping[str, object]) -> int:
        """Read the source, save it if it is over the cap, and return the exit status."""
        try:
            self._read(source)
        finally:
            status = source.finish()
        if self._spool.file is not None and self._spool.size > self._settings.max_inline_bytes:
            try:
                from dsh.spill_cli._capture.replacement import save_and_preview

                self._replacement = save_and_preview(
                    self._spool.file,
                    self._settings,
                    tool_name=tool_name,
                    arguments=arguments,
                    streamed=self._spool.streamed,
                    remark=self._why_incomplete(source),
                )
            except Exception as error:  # The command has run by now, so its output must not be lost.
                warn(f"could not spill the output, so it is printed whole: {error}")
        return CUT_SHORT if self._cut else status

    def print(self) -> None:
        if self._replacement is None:
            self._spool.print()
        else:
            _os.print_bytes(self._replacement)
        if self._cut:
            limit = self._settings.max_artifact_bytes
            warn(f"stopped reading at {limit} bytes; raise --max-artifact-bytes to keep more")

    def _read(self, source: Command | Input) -> None:
        chunks, encoding = source.chunks(), self._settings.encoding
        with Progress() as progress:
            for chunk in checked(chunks) if encoding is None else converted(chunks, encoding):
                room = self._settings.max_artifact_bytes - self._spool.size
                self._spool.write(chunk[:room])
                if len(chunk) > room:
                    self._cut = True
                    return
                if self._spool.is_holding:
                    progress.show(self._spool.size)

    def _why_incomplete(self, source: Command | Input) -> str:
        if self._cut:
            return "Reading stopped at --max-artifact-bytes, so the output went on past this."
        if isinstance(source, Command) and source.still_writing:
            return "The command exited, but output was still coming from its background jobs."
        return ""
