"""One record for each tool: what a model sees of it, and the function that answers it.

The same record checks a model's arguments. Models send numbers as strings, and `null` or `""` for what they
mean to leave out, so `Tool.parse` accepts those.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from dsh.spill import SpillError
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.find import find
from dsh.spill_agents._readback.grep.search import grep
from dsh.spill_agents._readback.page import MAX_NUMBER, Answer, Value
from dsh.spill_agents._readback.query.run import query
from dsh.spill_agents._readback.read import DEFAULT_COUNT, read

_TYPE_NAMES = {"string": "a string", "integer": "a whole number", "boolean": "true or false"}


@dataclass(frozen=True)
class ToolDefinition:
    """One tool, in the form that model APIs ask for."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of the arguments."""


class Argument(NamedTuple):
    type: Literal["string", "integer", "boolean"]
    description: str
    default: Value | None = None
    """`None` if the argument is required."""
    choices: tuple[str, ...] = ()

    def schema(self) -> dict[str, Any]:
        schema = {"type": self.type, "enum": list(self.choices), "description": self.description}
        return {key: value for key, value in schema.items() if value}

    @property
    def wanted(self) -> str:
        return f"one of {', '.join(self.choices)}" if self.choices else _TYPE_NAMES[self.type]

    def convert(self, value: object) -> Value | None:
        """Return `value` in this argument's type, or `None` if it cannot be one."""
        if not isinstance(value, str | int | float):
            return None
        if self.choices:
            choice = str(value).strip().lower()
            return choice if choice in self.choices else None
        if self.type == "string":
            return None if isinstance(value, bool) else str(value)
        if self.type == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}.get(str(value).strip().lower())
        with suppress(ValueError):
            number = float(value.replace(",", "")) if isinstance(value, str) else value
            number = min(max(number, -MAX_NUMBER), MAX_NUMBER)
            if number == int(number) and not isinstance(value, bool):
                return int(number)
        return None


class Tool(NamedTuple):
    name: str
    description: str
    arguments: dict[str, Argument]
    run: Callable[..., Awaitable[Answer]]
    """Takes an `Artifact`, a `Page`, and by name every argument but the locator."""

    def define(self, prefix: str) -> ToolDefinition:
        schema = {
            "type": "object",
            "properties": {name: argument.schema() for name, argument in self.arguments.items()},
            "required": [name for name, argument in self.arguments.items() if argument.default is None],
            "additionalProperties": False,
        }
        return ToolDefinition(prefix + self.name, self.description, schema)

    def parse(self, sent: object) -> dict[str, Any]:
        """Return every argument in its type, with defaults filled in, or raise `SpillError`."""
        if not isinstance(sent, Mapping):
            raise SpillError(wording.not_an_object(self.arguments))
        parsed = {name: argument.default for name, argument in self.arguments.items()}
        for name, value in sent.items():
            if value is None or name == "session":
                continue
            if name not in self.arguments:
                raise SpillError(wording.no_such_argument(name, self.arguments))
            if value == wording.AS_BEFORE:
                raise SpillError(wording.send_again(name))
            argument = self.arguments[name]
            if value == "" and argument.default is not None:
                continue
            parsed[name] = argument.convert(value)
            if parsed[name] is None:
                raise SpillError(wording.wrong_type(name, argument.wanted))
        for name, value in parsed.items():
            if value is None:
                raise SpillError(wording.missing_argument(name, self.arguments[name].description))
        return parsed


_LOCATOR = Argument("string", "From the dsh-spill notice.")

# Search comes first: it is the cheapest way to an answer, and models favour what they read first.
# Every request to the model pays for these words, so all four tools together stay under 3 KB of JSON.
TOOLS = (
    Tool(
        "grep",
        "Search a saved tool output with a regex: list the matching lines, count them, or tally the matches.",
        {
            "locator": _LOCATOR,
            "pattern": Argument("string", "RE2: no lookaround or backreferences."),
            "ignore_case": Argument("boolean", "", False),
            "literal": Argument("boolean", "The pattern is plain text.", False),
            "context": Argument("integer", "Lines around each match. Default 2.", 2),
            "byte": Argument("integer", "The offset to search from.", 0),
            "invert": Argument("boolean", "Take the lines that do not match.", False),
            "output": Argument(
                "string",
                "count: how many lines. tally: each distinct match, or first group, with its count,"
                " most frequent first; ^([^:]+): tallies grep output by file.",
                "lines",
                ("lines", "count", "tally"),
            ),
            "skip": Argument("integer", "Continues a tally.", 0),
        },
        grep,
    ),
    Tool(
        "read",
        "Read numbered lines of a saved tool output, from a line, a byte or the tail.",
        {
            "locator": _LOCATOR,
            "line": Argument("integer", "The first line. Default 1.", 1),
            "count": Argument("integer", "The most lines. Default 200.", DEFAULT_COUNT),
            "tail": Argument("integer", "Read this many last lines.", 0),
            "byte": Argument("integer", "The offset to read from, or where a tail ends.", 0),
        },
        read,
    ),
    Tool(
        "query",
        "Run jq on a saved tool output, to select, sum or group. It reads JSON, YAML and Python reprs,"
        " a table (CSV, SQL, aligned) as one object per row, and other text as one string per line.",
        {
            "locator": _LOCATOR,
            "filter": Argument("string", "Such as select(.id == 7), or with slurp map(.price) | add"),
            "slurp": Argument("boolean", "Give the filter all rows or lines as one array.", False),
            "byte": Argument("integer", "Continues a result.", 0),
        },
        query,
    ),
    Tool(
        "find",
        "Get the passages of a saved tool output that best match a question, when you have no exact pattern.",
        {
            "locator": _LOCATOR,
            "question": Argument("string", "In plain words, with any names you know."),
            "skip": Argument("integer", "Continues an answer.", 0),
        },
        find,
    ),
)
