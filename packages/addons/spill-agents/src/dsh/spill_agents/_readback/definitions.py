"""The tools as a model sees them, and how its arguments are checked against them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.page import HUGE


@dataclass(frozen=True)
class ToolDefinition:
    """One tool, in the form that model APIs ask for."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of the arguments."""


_LOCATOR = ("string", "The locator in the dsh-spill notice.")
# Search comes first: it is the cheapest way to an answer, and models favour what they read first.
_TOOLS = {
    "grep": (
        "Search a saved tool output. Gives numbered lines, or the text around each match in a long line.",
        {
            "locator": _LOCATOR,
            "pattern": ("string", "A regular expression (RE2: no lookaround or backreferences)."),
            "ignore_case": ("boolean", "Default false."),
            "literal": ("boolean", "Take the pattern as plain text. Default false."),
            "context": ("integer", "Lines to show around each match. Default 2."),
            "byte": ("integer", "The offset to search from, to continue a search."),
        },
    ),
    "read": (
        "Read numbered lines of a saved tool output. Start at a line or a byte, or ask for the tail.",
        {
            "locator": _LOCATOR,
            "line": ("integer", "The first line to read. Default 1."),
            "count": ("integer", "The most lines to read. Default 200."),
            "tail": ("integer", "Read this many lines at the end."),
            "byte": ("integer", "The offset to read from, as inside a long line, or where a tail ends."),
        },
    ),
    "query": (
        "Run a jq filter on a saved tool output that is JSON or JSON Lines.",
        {
            "locator": _LOCATOR,
            "filter": ("string", "A jq filter, such as .items[] | select(.id == 7)"),
            "slurp": ("boolean", "Give the filter all JSON Lines as one array. Default false."),
            "byte": ("integer", "The offset in the result to show from, to continue a query."),
        },
    ),
}
DEFAULT_COUNT = 200
DEFAULT_CONTEXT = 2
_DEFAULTS = {
    "count": DEFAULT_COUNT,
    "context": DEFAULT_CONTEXT,
    "ignore_case": False,
    "literal": False,
    "slurp": False,
}
_REQUIRED = ("locator", "pattern", "filter")
_WANTED = {"string": "a string", "integer": "a whole number", "boolean": "true or false"}


def define(prefix: str, *, query: bool) -> tuple[ToolDefinition, ...]:
    return tuple(
        ToolDefinition(
            prefix + tool,
            description,
            {
                "type": "object",
                "properties": {
                    name: {"type": kind, "description": about} for name, (kind, about) in arguments.items()
                },
                "required": [name for name in arguments if name in _REQUIRED],
                "additionalProperties": False,
            },
        )
        for tool, (description, arguments) in _TOOLS.items()
        if query or tool != "query"
    )


def parse(tool: str, arguments: object) -> dict[str, Any]:
    """Return the arguments that differ from their defaults, each in its type, or raise `SpillError`."""
    known = _TOOLS[tool][1]
    names = ", ".join(known)
    if not isinstance(arguments, Mapping):
        raise SpillError(f"Send the arguments as an object with these keys: {names}.")
    parsed = {}
    for name, value in arguments.items():
        if value is None or name == "session":
            continue
        if name not in known:
            raise SpillError(f"There is no argument {name!a:.40}. Send only these: {names}.")
        if value == wording.AS_BEFORE:
            raise SpillError(wording.send_again(name))
        kind = known[name][0]
        if value == "" and kind != "string":
            continue
        parsed[name] = _convert(value, kind)
        if parsed[name] is None:
            raise SpillError(f"Send {name} as {_WANTED[kind]}.")
    for name in known:
        if name in _REQUIRED and name not in parsed:
            raise SpillError(f"Send {name} too. {known[name][1]}")
    return {name: value for name, value in parsed.items() if value != _DEFAULTS.get(name)}


def _convert(value: object, kind: str) -> str | int | bool | None:
    if not isinstance(value, str | int | float):
        return None
    if kind == "string":
        return None if isinstance(value, bool) else str(value)
    if kind == "boolean":
        return {"true": True, "1": True, "false": False, "0": False}.get(str(value).strip().lower())
    with suppress(ValueError):
        number = float(value.replace(",", "")) if isinstance(value, str) else value
        number = min(max(number, -HUGE), HUGE)
        if number == int(number) and not isinstance(value, bool):
            return int(number)
    return None
