"""The command lines of `run` and `pipe`. Each option is a field of `Settings`."""

from collections.abc import Callable
from typing import Any, BinaryIO

import click

from dsh.spill_cli._capture import CUT_SHORT, Settings, bound_input, run_command
from dsh.spill_cli._commands.options import Size, cap_option, preview_option, store_option
from dsh.spill_cli._defaults import MAX_ARTIFACT_BYTES, SESSION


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
            default=MAX_ARTIFACT_BYTES,
            show_default="1GiB",
            help=f"Stop reading past this size, and exit with {CUT_SHORT}.",
        ),
        click.option(
            "--session", metavar="ID", default=SESSION, show_default=True, help="The artifact's owner."
        ),
        preview_option,
        cap_option,
        store_option,
        click.option(
            "--for", "task", metavar="TEXT", help="What you are looking for. The preview favours it."
        ),
    ):
        command = option(command)
    return command


@click.command(context_settings={"allow_interspersed_args": False})
@_capture_options
@click.option("--stream", is_flag=True, help="Print output as it comes, up to half the cap.")
@click.argument("command", nargs=-1, required=True)
def run(command: tuple[str, ...], **options: Any) -> int:
    """Run a command and bound its output.

    Its stdout and stderr are merged in order. Stdin and signals are passed on, and its status is ours.
    """
    return run_command(command, Settings(**options))


@click.command()
@_capture_options
@click.argument("file", type=click.File("rb"), default="-")
def pipe(file: BinaryIO, **options: Any) -> int:
    """Bound the content of a file, or of stdin."""
    return bound_input(file.fileno(), Settings(**options))
