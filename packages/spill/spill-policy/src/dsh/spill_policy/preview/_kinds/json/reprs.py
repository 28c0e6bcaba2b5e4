"""Turns a Python repr into JSON. `ast.literal_eval` would take seconds for a megabyte, and refuse objects.

The strings are set apart from the rest, and each half is translated in a few calls on all of it at once.
Tuples become arrays, `Name(key=value)` an object, and any other object the string of its repr.
"""

import json
import re

_PLACE = "\0"  # where a string stood; a repr always escapes this character
_WORDS = {"True": "true", "False": "false", "None": "null", "nan": "NaN", "inf": "Infinity"}
_STRING = re.compile(r"""('[^'\\]*+(?>\\.[^'\\]*+)*+'|"[^"\\]*+(?>\\.[^"\\]*+)*+")""")
_ESCAPE = re.compile(r"""\\(?:x[0-9a-f]{2}|U00[01][0-9a-f]{5}|[\\'])|"|\\(?=")""")
_TOKEN = re.compile(
    r"""(?P<key>-?[\w.]++)[=:]
    |(?P<record>[\w.]++\((?=\w++=))
    |(?P<other>[\w.]++\((?>[^()]++|\([^()]*+\))*+\)|<[^<>]*+>)
    |(?P<word>[\w.]++)
    |,?\)|\(""",
    re.VERBOSE,
)


def repr_to_json(text: str) -> str:
    if '"' in text or "\\" in text:
        parts = _STRING.split(text)
        strings = _ESCAPE.sub(_json_escape, _PLACE.join([string[1:-1] for string in parts[1::2]]))
        bodies = strings.split(_PLACE) if len(parts) > 1 else []
    else:
        parts = text.split("'")
        bodies = parts[1::2]
    between = _PLACE.join(parts[::2]).replace(f"b{_PLACE}", _PLACE)
    if "(" in between or "<" in between or between.count(":") != between.count(f"{_PLACE}:"):
        between = _translate_tokens(between)
    else:
        for word, spelling in _WORDS.items():
            between = between.replace(word, spelling)
    parts[::2], parts[1::2] = between.split(_PLACE), bodies
    # Strings inside another object's repr are marked, and keep their single quotes.
    return '"'.join(parts).replace('\1"', "'").replace('"\1', "'")


def _translate_tokens(between: str) -> str:
    closers = []

    def translate(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "word":
                return _WORDS.get(token[0], token[0])
            case "key":
                return f'"{token["key"]}":'
            case "other":
                return '"' + token[0].replace(_PLACE, f"\1{_PLACE}\1") + '"'
        if token[0].endswith("("):
            closers.append("}" if token["record"] else "]")
            return "{" if token["record"] else "["
        return closers.pop() if closers else ")"

    return _TOKEN.sub(translate, between)


def _json_escape(escape: re.Match[str]) -> str:
    if len(escape[0]) > 2:
        return json.dumps(chr(int(escape[0][2:], 16)))[1:-1]
    return {'"': '\\"', "\\'": "'", "\\": ""}.get(escape[0], escape[0])
