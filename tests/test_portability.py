import ast
import re

# In a pattern: an escape, a class, the start of a group, or the end of one with any possessive repeat.
TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<open>\((?:\?>)?)|(?P<close>\))(?P<repeat>(?:[*+?]|\{[\d,]+\})\+)?"
)


def unsafe_repeats(source):
    """Return the lines of the strings in which a group that is not atomic is repeated possessively."""
    strings = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    groups, lines = [], []
    for node in sorted(strings, key=lambda node: (node.lineno, node.col_offset)):
        text = node.value.decode("latin-1") if isinstance(node.value, bytes) else str(node.value)
        for token in TOKEN.finditer(text):
            if token["open"]:
                groups.append(token["open"])
            elif token["close"] and (groups.pop() if groups else "") != "(?>" and token["repeat"]:
                lines.append(node.lineno)
    return lines


def test_a_group_that_is_repeated_possessively_is_atomic(repo):
    """Before 3.11.5, as in Debian 12, `(?:...)*+` can end in the wrong place. `(?>...)*+` is right."""
    assert unsafe_repeats('"(?>a(b))*+"\nrb"(?:a(?>b)[)])++"') == [2]
    sources = list(repo.glob("packages/*/*/src/**/*.py"))
    assert sources
    assert {path.name: lines for path in sources if (lines := unsafe_repeats(path.read_bytes()))} == {}
