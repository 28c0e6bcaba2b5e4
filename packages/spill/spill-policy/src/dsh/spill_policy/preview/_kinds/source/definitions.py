"""Finds the classes and functions in source code, by general rules and not by a parser for each language.

A definition is a keyword and a name, a name that is given a function, or a name with parameters and a body.
Comments and long strings are blanked first, since they quote code. Nesting is read from indentation.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

_NAME = rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]{0,120}+"
_MODIFIERS = (
    rb"(?:(?:export|default|declare|public|private|protected|internal|static|final|abstract|sealed|open|data"
    rb"|async|unsafe|const|inline|override|partial|typedef|local|suspend|extern(?: \"\w+\")?"
    rb"|pub(?:\([\w :]+\))?|template ?<[^\n]{0,200}>|@\w+) +){0,6}"
)
_FUNCTION_WORDS = rb"def|defp|fn|func|fun|function\*?|sub|macro_rules!"
_TYPE_WORDS = rb"class|struct|enum|union|trait|interface|@interface|record|object|protocol|type|impl"
_MODULE_WORDS = rb"namespace|module|defmodule|mod"

# `def name`, `pub struct Name`, `func (r *Receiver) name`, `impl<T> Trait for Name`
_BY_KEYWORD = re.compile(
    rb"%s(?:(?:%s)(?: \*?| ?\([^()]{1,120}\) )(?P<function>%s(?:[.:]%s){0,3})(?= ?[(<\[{?!]| *$| do\b)"
    rb"|(?P<word>%s|%s)(?:<[^{]{0,120}?>)? (?:class |struct |[A-Z]+_[A-Z_]+ (?=\w))?(?P<type>%s(?:::%s){0,4})"
    rb"(?P<trait>(?:<[^{]{0,120}>)? for [^{]{1,80}?(?= *(?:\{|$|where)))?"
    rb"(?= *(?:[(<\[{:=]|$)|;| (?:extends|implements|struct|interface|func|final|do|where|with|map)\b))"
    % (_MODIFIERS, _FUNCTION_WORDS, _NAME, _NAME, _TYPE_WORDS, _MODULE_WORDS, _NAME, _NAME)
)
# `const name = (a) =>`, `Thing.prototype.name = function`, `name: async function`
_BY_ASSIGNMENT = re.compile(
    rb"%s(?:(?:let|var) )?(?:%s\.){0,4}['\"#]?(?P<function>%s)['\"]?(?:: [^=\n]{1,80}=|[ ]?[=:]) ?(?:async )?"
    rb"(?:function\b|class\b|func\(|(?:<[^=]{1,80}>)?\((?:[^()]{0,200}\)(?:: [^=]{1,80})? ?=>|\{?$)|%s ?=>)"
    % (_MODIFIERS, _NAME, _NAME, _NAME)
)
# `const name = {` in JavaScript, and `Name struct {` in a group of Go's types
_BY_LITERAL = re.compile(
    rb"(?:export )?(?:(?:const|let|var) (?P<object>%s) = "
    rb"|(?P<type>%s) (?P<word>struct|interface) )\{$" % (_NAME, _NAME)
)
# `static int *name(`, `Type Class::name(`, `async name(`. What follows the parameters decides.
_BY_PARAMETERS = re.compile(
    rb"(?P<types>(?!#\w+ )(?:extern \"C\" )?"
    rb"[^=(){};\"'+/|!\n%%]{0,200}?(?:\([\w\"* ,]{0,40}\) +)??)(?<![\w$.:~])"
    rb"(?P<function>(?:%s(?:<[^()]{0,60}>)?::){0,4}(?:operator ?(?:\(\)|[^\w\s(]{1,3})|[~#]?%s))"
    rb"(?:<[^()=]{0,120}>)?\s{0,40}\(" % (_NAME, _NAME)
)
_PARAMETERS = re.compile(rb"(?>(?:[^()]++|\((?>(?:[^()]++|\([^()]*+\))*)\))*)\)")
_BODY = re.compile(rb"(?:\s*(?::|->)[^;{}]{0,600}+|[\w\s,.&()<>]{0,200}+(?::[^;{}]{0,600}+)?)\{")
_DECLARATION_END = re.compile(
    rb"(?:\s+throws [\w\s,.]{1,300}+| const| override| noexcept| = \w+|: [^;{}\n]{1,200}){0,3};"
)
_STATEMENT_WORDS = re.compile(
    rb"\b(?:if|else|elif|for|foreach|while|do|switch|case|catch|try|return|throw|new|delete|await|yield|match"
    rb"|sizeof|typeof|function|func|fn|with|using|assert|go|defer|let|in|not|and|or|lock|except|import)\b"
)
# These may stand at the margin, or at a definition's own indent, without ending it.
_GOES_ON = re.compile(
    rb"[{)>]|where\b|(?!else|try|finally|except)\w+:$|# *(?:if|else|elif|endif|define|undef|include|pragma)"
)
_INNER_OPENING = re.compile(rb"(?:async |local |export )?(?:def|class|fn|func|fun|function|const|let|var) ")
_SIGNATURE_BYTES = 2000
_LONGEST_LINE = 600  # a longer one is minified
_DEEPEST = 16
# The limit on work: how many lines are matched against the rules.
_BYTES_A_TRY, _LEAST_TRIES = 150, 2000

# A string on one line is matched only so that a `#` or a `/*` inside it opens no comment.
_NOT_CODE = re.compile(
    rb'"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z)|/\*(?<![\w/*.}]/\*)(?s:.*?)(?:\*/|\Z)'
    rb"|`(?<=[=:] `)[^`\n]*+\n[^`]*+|(?://|#[ #!])[^\n]*"
    rb"|(?P<string>\"(?>(?:[^\"\\\n]++|\\.){0,200})\"|'(?>(?:[^'\\\n]++|\\.){0,200})')"
)
_BLANK = bytes(32 if byte != 10 else 10 for byte in range(256))


@dataclass(slots=True, eq=False)
class Definition:
    name: str
    word: str
    """The keyword of a type or a module, such as "class". Empty for a function."""
    first: int
    last: int
    """The indexes of its first and last lines."""
    parent: "Definition | None"
    depth: int
    has_body: bool


def without_comments(lines: list[bytes]) -> list[bytes]:
    """Return the lines with spaces in place of comments and long strings, and no spaces at their ends."""
    text = b"\n".join(lines)
    code = _NOT_CODE.sub(lambda found: found[0] if found.lastgroup else found[0].translate(_BLANK), text)
    return [line.rstrip() for line in code.split(b"\n")]


def find_definitions(code: list[bytes]) -> tuple[list[Definition], int]:
    """Return the definitions in lines that hold no comments, and how many of the lines were read."""
    text, starts = b"\n".join(code), [0, *accumulate(len(line) + 1 for line in code)]
    found: list[Definition] = []
    open_ones: list[tuple[int, Definition]] = []
    resume = above = 0
    tries, read = max(len(text) // _BYTES_A_TRY, _LEAST_TRIES), len(code)
    for index, line in enumerate(code):
        if not line:
            continue
        indent = len(line) - len(bare := line.lstrip())
        if open_ones and indent <= open_ones[-1][0] and index >= resume and not _GOES_ON.match(bare):
            while open_ones and indent <= open_ones[-1][0]:
                open_ones.pop()[1].last = index if bare.startswith((b"}", b"end")) else above
        above, parent = index, open_ones[-1][1] if open_ones else None
        # Most lines are statements inside a function, and one quick test passes over those.
        if parent and not parent.word and not bare.endswith(b"{") and not _INNER_OPENING.match(bare):
            continue
        if index < resume or len(bare) > _LONGEST_LINE or len(open_ones) == _DEEPEST:
            continue
        if (tries := tries - 1) < 0:
            read = index
            break
        if named := _definition(bare, text, starts[index] + indent, parent):
            name, word, has_body, end = named
            found.append(
                Definition(
                    name.decode(errors="replace"),
                    word.decode(),
                    index,
                    index,
                    parent,
                    len(open_ones),
                    has_body,
                )
            )
            open_ones.append((indent, found[-1]))
            resume = bisect_right(starts, end)
    for _, unclosed in open_ones:
        unclosed.last = above
    return found, read


def _definition(
    line: bytes, text: bytes, at: int, parent: Definition | None
) -> tuple[bytes, bytes, bool, int] | None:
    """Return the name, the keyword, whether there is a body, and where the parameters end."""
    if found := _BY_KEYWORD.match(line):
        name = found["function"] or found["type"] + (found["trait"] or b"")
        return name, found["word"] or b"", not line.endswith(b";"), at
    if (b"=>" in line or b"func" in line or b"class" in line) and (found := _BY_ASSIGNMENT.match(line)):
        return found["function"], b"", True, at
    if line.endswith(b"{") and (found := _BY_LITERAL.match(line)):
        return found["object"] or found["type"], found["word"] or b"object", True, at
    in_type = parent is not None and bool(parent.word)
    found = _BY_PARAMETERS.match(text, at, at + len(line) + 41)
    if not found or _STATEMENT_WORDS.search(found["types"]):
        return None
    # A method may be called `delete` or `catch`.
    if _STATEMENT_WORDS.fullmatch(found["function"]) and not in_type:
        return None
    if parameters := _PARAMETERS.match(text, found.end(), at + _SIGNATURE_BYTES):
        end = parameters.end()
        if (body := _BODY.match(text, end)) and b"\n\n" not in body[0]:
            return found["function"], b"", True, body.end() - 1
        if (found["types"].strip() or text.startswith(b":", end)) and _DECLARATION_END.match(text, end):
            return found["function"], b"", False, end - 1
    return None
