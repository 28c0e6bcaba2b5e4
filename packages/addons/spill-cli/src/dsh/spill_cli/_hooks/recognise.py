"""Recognises Claude Code's shell command in the line that its prefix gets, and our own read-back calls.

The host gives the prefix one argument, a shell line. For a hook or an MCP server, it is that program's own
command line. For the shell tool, it sets the shell up, evaluates the model's command, and records the folder:

    source SNAPSHOT && ... && eval 'COMMAND' < /dev/null && pwd -P >| /tmp/claude-1f2e-cwd

The patterns stay strings until they are used, to keep the start fast.
"""

import re

_EVAL = " && eval "
_RECORD_FOLDER = " && pwd -P >| "
_FOLDER_FILE = r"[^\n;&|<>]*/(claude-\w+-cwd|cwd-\w+)'?"
_WORD = r"""(?>(?:[^\s'"\\$`;&|<>()#]|'[^']*'|"[^"\\$`]*"|\\.)+)"""
_READ_BACK = ("find", "grep", "read", "query")


def is_for_users_shell(line: str) -> bool:
    """Tell whether the host wrote the line for bash or zsh, even in a form that we do not know."""
    return _EVAL in line and ("/shell-snapshots/" in line or "pwd -P" in line)


def is_shell_tool(line: str) -> bool:
    start, _, folder_file = line.rpartition(_RECORD_FOLDER)
    return _EVAL in start and re.fullmatch(_FOLDER_FILE, folder_file) is not None


def models_command(line: str) -> str:
    """Return the command that the model wrote, from a line that `is_shell_tool`."""
    quoted = line.rpartition(_RECORD_FOLDER)[0].partition(_EVAL)[2].removesuffix(" < /dev/null")
    if quoted.startswith("'") and quoted.endswith("'"):
        return quoted[1:-1].replace("'\"'\"'", "'")
    return quoted


def lone_program(line: str) -> str | None:
    """Return the first word, still quoted, of a line that is only words, as a server's is."""
    match = re.fullmatch(rf"({_WORD})(?>(?: {_WORD})*)", line)
    return match[1] if match else None


def is_read_back_command(command: str) -> bool:
    """Tell whether a shell command only runs our read-back commands, perhaps after a `cd`."""
    if "dsh-spill" not in command and "dsh.spill_cli" not in command:
        return False
    import shlex

    lexer = shlex.shlex(command.replace("2>&1", ""), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    parts: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|\n"):
                parts.append([])
            else:
                parts[-1].append(word)
    except ValueError:
        return False
    return all(_reads_back(words) for words in parts if words and words[0] != "cd")


def is_read_back_tool(name: str) -> bool:
    """Tell whether the host's name for an MCP tool is that of a read-back tool."""
    return re.fullmatch(rf"mcp__.+__spill\d*_({'|'.join(_READ_BACK)})", name) is not None


def _reads_back(words: list[str]) -> bool:
    match words:
        case [_, "-m", "dsh.spill_cli", subcommand, *_]:
            return subcommand in _READ_BACK
        case [program, subcommand, *_]:
            return subcommand in _READ_BACK and re.search(r"(^|[/\\])dsh-spill(\.exe)?$", program) is not None
    return False
