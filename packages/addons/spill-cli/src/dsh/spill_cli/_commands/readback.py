"""The commands that read an artifact back: `find`, `grep`, `read`, `query` and `cat`."""

import sys
from collections.abc import Mapping
from typing import Any, cast

import click

from dsh.spill import SpillLocator, SpillReader
from dsh.spill.bridge import run_sync
from dsh.spill_agents import SpillTools
from dsh.spill_cli._commands.options import cap_option, store_option
from dsh.spill_cli._invocation import command_line
from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._store import open_store, portable
from dsh.spill_cli._terminal import printable

_OPERANDS = ("question", "pattern", "filter", "locator")
_CAT_BYTES = 4 * 1024 * 1024


@click.command()
@click.argument("question")
@click.argument("locator")
@click.option("--skip", type=click.IntRange(0), help="Leave out this many of the best passages.")
@store_option
@cap_option
def find(**arguments: Any) -> int:
    """Print the passages that best match a question.

    The status is 0 if there are any, 1 if there are none, and 2 after an error.
    """
    return _answer("find", **arguments)


@click.command()
@click.argument("pattern")
@click.argument("locator")
@click.option("-i", "--ignore-case", is_flag=True, help="Ignore case, in any script.")
@click.option("-F", "--literal", is_flag=True, help="Take PATTERN as plain text.")
@click.option("-C", "--context", type=click.IntRange(0), help="Lines around each match.  [default: 2]")
@click.option("-v", "--invert", is_flag=True, help="Take the lines that do not match, without context.")
@click.option("-c", "--count", is_flag=True, help="Print the number of lines.")
@click.option("--tally", is_flag=True, help="Count each distinct match, or its first group.")
@click.option("--byte", type=int, help="The offset to search from.")
@click.option("--skip", type=click.IntRange(0), help="Leave out this many rows of a tally.")
# Typed from habit, and already how this command behaves.
@click.option("-n", "-E", "habit", is_flag=True, hidden=True, expose_value=False)
@store_option
@cap_option
def grep(count: bool, tally: bool, **arguments: Any) -> int:
    """Search an artifact for an RE2 pattern.

    The status is 0 if a line matched, 1 if none did, and 2 after an error.
    """
    if tally and (count or arguments["invert"]):
        raise click.UsageError("--tally does not go with --count or --invert")
    return _answer("grep", output="tally" if tally else "count" if count else "lines", **arguments)


@click.command()
@click.argument("locator")
@click.option("--line", type=int, help="The first line; -1 is the last.  [default: 1]")
@click.option("--count", type=click.IntRange(1), help="The most lines to print.  [default: 200]")
@click.option("--tail", type=click.IntRange(1), help="Print this many lines at the end.")
@click.option("--byte", type=int, help="The offset to read from, or at which --tail ends.")
@store_option
@cap_option
def read(**arguments: Any) -> int:
    """Print numbered lines of an artifact."""
    if arguments["line"] is not None and (arguments["tail"], arguments["byte"]) != (None, None):
        raise click.UsageError("--line does not go with --tail or --byte")
    return _answer("read", **arguments)


@click.command()
@click.argument("filter")
@click.argument("locator")
@click.option("-s", "--slurp", is_flag=True, help="Give FILTER all values, rows or lines as one array.")
@click.option("--byte", type=click.IntRange(0), help="The offset in the result to print from.")
@store_option
@cap_option
def query(**arguments: Any) -> int:
    """Run a jq filter on JSON, YAML, a table or lines.

    A table gives one object for each row, and any other text one string for each line.
    """
    return _answer("query", **arguments)


@click.command()
@click.argument("locator")
@store_option
def cat(locator: SpillLocator, location: str | None) -> None:
    """Print all of an artifact, byte for byte."""
    store = cast(SpillReader, open_store(location))

    async def copy() -> None:
        for start in range(0, (await store.describe(locator)).bytes, _CAT_BYTES):
            print_bytes(await store.read_range(locator, start, _CAT_BYTES))

    run_sync(copy())


def _answer(command: str, location: str | None, max_inline_bytes: int, **arguments: object) -> int:
    store = open_store(location)
    # The next command must work from any folder, and without this one's environment.
    settings: dict[str, str | int] = {}
    if location is not None:
        settings["store"] = portable(location, store)
    if click.get_current_context().get_parameter_source("max_inline_bytes") != click.ParameterSource.DEFAULT:
        settings["max_inline_bytes"] = max_inline_bytes
    tools = SpillTools(
        cast(SpillReader, store),
        max_bytes=max_inline_bytes,
        prefix="",
        format_call=lambda name, given: _command_line(name, {**settings, **given}),
    )
    answer = run_sync(tools.answer(command, arguments))
    text = answer.text
    if sys.stdout.isatty():
        text = "".join(char if char in "\t\n" else printable(char) for char in text)
    print_bytes(text.encode() + b"\n")
    return answer.status


def _command_line(command: str, arguments: Mapping[str, str | int | bool]) -> str:
    words = [command]
    for name, value in arguments.items():
        if name == "output":
            words.append(f"--{value}")
        elif name not in _OPERANDS and value is not False:
            option = "--" + name.replace("_", "-")
            words += [option] if value is True else [option, str(value)]
    operands = [str(arguments[name]) for name in _OPERANDS if name in arguments]
    if any(operand.startswith("-") for operand in operands):
        words.append("--")
    return command_line(words + operands)
