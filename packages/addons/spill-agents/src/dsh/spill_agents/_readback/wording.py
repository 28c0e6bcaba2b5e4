"""The words that the model reads in answers and errors. The tools' descriptions are in `definitions`."""

import json
from collections.abc import Iterable, Mapping

AS_BEFORE = "<as before>"
EMPTY = "[The output is empty.]"
GROUP_BREAK = "--"
NO_MORE_MATCHES = "No more matches."
ALL_MATCH = "Every line matches the pattern."
INVERTED_TALLY = (
    "A tally lists matches, so it cannot be inverted. Leave invert out, or send output lines or count."
)
SKIP_WITHOUT_TALLY = "skip continues a tally. To continue a search, send the byte that its last answer gave."
MORE_RESULTS = "The result goes on."
FROM_THE_END = "Lines are numbered from the end: -1 is the last."
NO_MATCH = "No match."
NO_JQ = "Queries need the jq extra of dsh-spill-agents, which is not installed. Search with grep instead."
NO_MORE_RESULTS = "The result ends before that byte."
NO_RESULT = "The filter gave no result."
TOTAL_ROW = "The last record looks like a total."
PLAIN_LINES = "plain text"
YAML_TOO_LARGE = (
    "The output is YAML that nests too deeply, or whose aliases expand too far. Search it with grep instead."
)
EMPTY_QUESTION = "The question is empty. Say in a few words what you are looking for."
NO_PASSAGE = "No passage has those words. Try other words, or a pattern with grep."
NO_MORE_PASSAGES = "No other passage stands out."
TOO_MANY_CALLS = "Too many calls share this turn's budget. Send fewer at a time."
CAP_TOO_SMALL = "The cap on a tool's result leaves no room for an answer; raise it."
LINE_AND_TAIL = "Send line or tail, not both."
EMPTY_PATTERN = "The pattern is empty. Send text to look for."
PATTERN_TOO_LARGE = "The pattern is too large. Send a shorter one, with + or * in place of {n,m}."
SINGLE_QUOTES = 'Bad filter: jq has no single quotes. Send it bare, with strings in double quotes: .a == "b"'
UNFINISHED = "it ends too soon"
BARE_CLASS = "Put a named class inside brackets of its own, as in [[:digit:]]."
NO_MODULES = "modules cannot be loaded; send one self-contained filter"
NO_INPUTS = "input and inputs are not available; set slurp to get all values as one array"

# Syntax that RE2 lacks, by how it starts, with what to do instead.
_LOOKAROUND = "Lookaround is not supported. Match the neighbouring text too, or use [^...] or \\b."
_BACKREFERENCE = "Backreferences are not supported. Repeat the group's pattern instead."
_ATOMIC = "Atomic groups and possessive repeats are not supported. Use plain ones."
_COLOUR = "Colour codes are left out of the search, so leave them out of the pattern."
_ALTERNATIVES = {
    ("(?=", "(?!", "(?<=", "(?<!", r"\K"): _LOOKAROUND,
    ("(?P=", r"\k", r"\g", *(rf"\{digit}" for digit in range(1, 10))): _BACKREFERENCE,
    ("(?>", "*+", "++", "?+"): _ATOMIC,
    (r"\u", r"\U"): r"Write a code point as \x{e9}, or send the character itself.",
    (r"\e",): _COLOUR,
    (r"\C",): "Use . for any character.",
    ("{",): "A count is at most 1000; use * or + for more.",
}
# Valid syntax that seldom means what was meant, by its units, with why it may have found nothing.
_TIPS = {
    ("\n", r"\n"): "A match cannot span lines; search for one line and raise context.",
    ("\x1b", r"\x1b", r"\x1B", r"\033"): _COLOUR,
    ("\r", r"\r"): "A return at a line's end is left out of the search; use $ alone.",
    ("\b",): r"The pattern holds a backspace; in JSON, write a word's edge as \\b.",
    (r"\|",): r"\| is a plain bar; for either of two, write a|b.",
    (r"\<", r"\>"): r"\< and \> are plain brackets; for a word's edge, write \b.",
    (r"\{", r"\+", r"\?"): r"\{, \+ and \? are plain signs; to repeat, leave out the backslash.",
}
ASCII_TIP = r"\b and \w know only ASCII letters; leave \b out, or use \pL."
BYTE_TIP = r"A byte that shows as \xNN matches nothing; search for the text beside it."


def tip(units: list[str]) -> str:
    return next((text for signs, text in _TIPS.items() if not set(signs).isdisjoint(units)), "")


def not_an_object(names: Iterable[str]) -> str:
    return f"Send the arguments as an object with these keys: {', '.join(names)}."


def no_such_argument(name: object, names: Iterable[str]) -> str:
    return f"There is no argument {name!a:.40}. Send only these: {', '.join(names)}."


def wrong_type(name: str, wanted: str) -> str:
    return f"Send {name} as {wanted}."


def missing_argument(name: str, description: str) -> str:
    return f"Send {name} too. {description}"


def send_again(name: str) -> str:
    return f"In place of {AS_BEFORE}, send the same {name} as in your last call."


def hint(prefix: str, *, query: bool) -> str:
    jq = f" run jq with {prefix}query," if query else ""
    return f"Search or count with {prefix}grep, page with {prefix}read,{jq} or ask {prefix}find."


def tool_call(name: str, arguments: Mapping[str, object]) -> str:
    return f"{name}({json.dumps(arguments, ensure_ascii=False)})"


def no_such_tool(names: Iterable[str]) -> str:
    return f"There is no such tool. Call one of these: {', '.join(names)}."


def footer(*notes: str, then: str | None = None) -> str:
    """Return an answer's last line. `then` is the next call."""
    # A space keeps the bracket from being copied as part of a shell command.
    return "[" + " ".join(filter(None, [*notes, then and f"Next: {then} "])) + "]"


def piece(line: int, start: int, end: int, match: int | None = None) -> str:
    """Label part of a line, from offset `start` up to `end`."""
    return f"{line} [bytes {start}-{end - 1}{'' if match is None else f', match at {match}'}]"


def left_out(start: int, end: int) -> str:
    return f"[... bytes {start}-{end - 1} ...]"


def goes_on(line: int) -> str:
    return f"Line {line} goes on."


def bytes_after(size: int) -> str:
    return f"{size} more bytes follow."


def bytes_before(size: int) -> str:
    return f"{size} bytes come before this." if size else "Nothing comes before this."


def end_of_output(*, newline: bool) -> str:
    return "End of output." if newline else "End of output, with no final newline."


def no_such_line(lines: int) -> str:
    return f"The last line is {lines}. Send a line up to that, or tail to read the end."


def no_such_byte(size: int) -> str:
    return f"There are only {size} bytes. Send a byte under that, or none."


def search_timed_out(seconds: float) -> str:
    return f"The search stopped after {seconds:g} s, before the end. A simpler pattern is faster."


def stopped_at(offset: int, seconds: float) -> str:
    return f"Incomplete: counting stopped after {seconds:g} s, at byte {offset}."


def more_matches(lines: int, repeats: int, stopped: int | None) -> str:
    total = f"{lines + repeats} matches in {_plural(lines, 'line')}" if repeats else _plural(lines, "line")
    if stopped is not None:
        return f"There are more matches: {total} before byte {stopped}, where counting stopped."
    return f"There are more matches: {total} in all."


def repeats(matches: int) -> str:
    return f"That counts lines. With each match in a long line, there are {matches}."


def tally_row(count: int, value: str, *, whole: bool) -> str:
    return f"{count} {value}{'' if whole else '[...]'}"


def tally_total(matches: int, distinct: int, shortfall: int) -> str:
    total = f"{matches} match{'' if matches == 1 else 'es'}"
    if shortfall:
        dropped = "too many distinct values to keep, so rare ones were dropped"
        return f"{total}; {dropped}, and a count may be up to {shortfall} too low."
    return f"{total}, {distinct} distinct."


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def reach_tip(reach: int) -> str:
    return f"In a long line, a match of over {reach // 1024} KiB can be missed."


def bad_pattern(fault: str, syntax: str) -> str:
    """Explain RE2's `fault`. `syntax` is the pattern from the part at fault onwards."""
    advice = next((text for starts, text in _ALTERNATIVES.items() if syntax.startswith(starts)), None)
    return f"Bad pattern ({fault:.120}). {advice or 'Send RE2 syntax, or set literal for plain text.'}"


def document_too_large(size: int, limit: int) -> str:
    return f"The output is {size} bytes, and a query takes at most {limit}. Search it with grep instead."


def query_timed_out(seconds: float) -> str:
    return f"The query was stopped after {seconds:g} s. Send a filter that does less, or search with grep."


def query_out_of_memory(limit: int) -> str:
    return f"The query was stopped at {limit // 2**20} MiB of memory. Build less, or search with grep."


def cannot_start(work: str, cause: str | None) -> str:
    return f"The {work} could not start: {cause}. Use grep instead."


def read_as(name: str, unit: str, *, slurp: bool) -> str:
    """Name a reading other than JSON. `unit` is what each value comes from, or empty if there is only one."""
    if not unit:
        return f"Read as {name}."
    return f"Read as {name}, {f'in one array of {unit}s' if slurp else f'one {unit} at a time'}."


def text_column(column: str, example: str) -> str:
    return f"Column {column[:24]!a} is text, not numbers: it has {example[:16]!a}."


def query_crashed(status: int) -> str:
    return f"jq crashed (status {status}). Send a simpler filter, with less nesting."


def jq_failed(stage: str, message: str) -> str:
    return {
        "compile": "Bad filter: {}. Send jq syntax, such as .items[0].name",
        "parse": "The output is not JSON or JSON Lines: {}. Search it with grep instead.",
        "run": "The filter failed: {}. Check the shape with keys or type, or add ? to skip other shapes.",
    }[stage].format(message)


def records_failed(stage: str, message: str, unit: str, number: int, count: int) -> str:
    skipped = f"Skipped {unit} {number}" + (f" and {count - 1} more" if count > 1 else "")
    if stage == "parse":
        return f"{skipped}: not JSON. Read or search for those."
    return f"{skipped}: {message}. The filter runs on each {unit}; slurp gives one array."
