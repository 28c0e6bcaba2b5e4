"""Quotes words for the shells of Windows, so that they stay text. Nothing here calls the system."""

import errno
import re
from collections.abc import Sequence

# What Git Bash and PowerShell both take as it stands. PowerShell splits an option at a dot or a colon.
_PLAIN_IN_SHELLS = re.compile(r"--?[A-Za-z-]*|[\w/][\w./:=+-]*", re.ASCII)
# PowerShell takes curly quotes for straight ones.
_SINGLE_QUOTES = "'\u2018\u2019\u201a\u201b"
_PLAIN_IN_CMD = re.compile(r"[\w@./\\:+-]+", re.ASCII)
_LONGEST_CMD_LINE = 8191


def shell_line(words: Sequence[str]) -> str:
    """Return a line that both Git Bash and PowerShell split into exactly these words.

    No spelling suits both for a word that starts with punctuation and holds a single quote beside one of
    ``$ ` " \\ !``. PowerShell splits such a word, though it runs nothing in it.
    """
    program, *arguments = words
    # To PowerShell, a line that starts with a quote is a string. `C':/My tools/x.exe'` is a command.
    first = program if _PLAIN_IN_SHELLS.fullmatch(program) else _in_pieces(program)
    return " ".join([first, *map(_for_shells, arguments)])


def _for_shells(word: str) -> str:
    if _PLAIN_IN_SHELLS.fullmatch(word):
        return word
    if not re.search(f"[{_SINGLE_QUOTES}]", word):
        return f"'{word}'"
    if not re.search('[$`"\\\\!\u201c\u201d\u201e]', word):
        return f'"{word}"'
    return _in_pieces(word)


def _in_pieces(word: str) -> str:
    """Quote a word in pieces, which PowerShell joins only if the first character is outside the quotes."""
    bare = word[0] if re.match(r"[\w/]", word) else ""
    pieces = re.findall(f"[{_SINGLE_QUOTES}]+|[^{_SINGLE_QUOTES}]+", word[len(bare) :])
    return bare + "".join(f'"{piece}"' if piece[0] in _SINGLE_QUOTES else f"'{piece}'" for piece in pieces)


def batch_line(words: Sequence[str]) -> str:
    """Return cmd.exe's command line to run a batch file. Raise `OSError` if it would change an argument."""
    text = " ".join(words)
    # Between double quotes, cmd.exe acts only on these, and nothing escapes them there.
    for found, what in (
        ('"' in text, "a double quote"),
        ("\n" in text or "\r" in text, "a line break"),
        ("%" in text, "a percent sign"),
    ):
        if found:
            raise _refusal(f"arguments with {what}")
    quoted = " ".join([f'"{words[0]}"', *map(_for_batch, words[1:])])
    # /d skips the registry's AutoRun commands, /v:off leaves ! alone, and /s removes only the outer quotes.
    line = f'cmd.exe /d /v:off /s /c "{quoted}"'
    if len(line) > _LONGEST_CMD_LINE:
        raise _refusal(f"a command line of over {_LONGEST_CMD_LINE} characters")
    return line


def _for_batch(word: str) -> str:
    if _PLAIN_IN_CMD.fullmatch(word):
        return word
    # To the program that the batch file starts, a backslash would escape the closing quote.
    backslashes = len(word) - len(word.rstrip("\\"))
    return '"' + word + "\\" * backslashes + '"'


def _refusal(what: str) -> OSError:
    return OSError(errno.EINVAL, f"a .cmd or .bat file cannot receive {what}; run the program that it starts")
