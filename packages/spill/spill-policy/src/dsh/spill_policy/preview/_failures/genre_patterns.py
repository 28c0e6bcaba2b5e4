"""The patterns that tell a program's output from source code and prose."""

import re

from dsh.spill_policy.preview._failures.patterns import any_of

# Marks that a running program leaves, and that source and prose seldom hold.
LOG_MARK = any_of(
    r'data: ?\{"',  # server-sent events
    r'#\d+ (?:\d+\.\d+ |\[|DONE|CACHED)|.* HTTP/[\d.]{1,3}" \d{3} ',
    r"\W{0,2}(?:INFO|DEBUG|TRACE|WARN(?:ING)?|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b(?! *[=,.(])",
    r"\S+(?::\d+|\(\d+,\d+\)):? (?:fatal error|error|warning|note)\b|(?:error|warning)(?:\[\w+\])?: ",
    r"Traceback \(most|  File \".*\", line \d|\s+at \S.*:\d+\)?$|E {3}|\S+:\d+: (?:in \w|\w*Error$)",
    r"(?:not )?ok \d|\s*(?:✓|✔|✗|✖|--> \S+:\d)|npm (?:ERR|WARN|error|warn)|##\[|_{3,} \S.* _{3,}$",
    r"(?:ok|FAIL|\?) *\t\S+\t|\s*--- (?:PASS|FAIL): |=== RUN |\[Pipeline\] ",  # go test, Jenkins
    r".*(?: \.\.\. (?:ok|FAILED)$| (?:PASSED|FAILED) |\[ *\d+%\]$)",
)
# `git log --oneline`, but not a log whose lines open with an id or a time, and then a level.
_ONE_LINE_COMMIT = r"(?:\* )?(?=\d*[a-f])[0-9a-f]{7,12} (?!\[?[A-Z]{4})\D"
# `git log` and `git show`, whose messages mention failures that were fixed.
HISTORY = any_of(
    r"(?:\* )?commit [0-9a-f]{7,64}\b.*\n[| ]*(?:Author|Merge): ",
    rf"{_ONE_LINE_COMMIT}.*\n(?:{_ONE_LINE_COMMIT}| \S.* \| )",
)
# How a run opens or ends. One of these at that end of the text is enough.
LOG_OPENING = any_of(r"=+ test session starts", r"TAP version", r"> \S+@\d", r"\$ \w", r" +Compiling \S+ v\d")
LOG_CLOSING = any_of(
    r"=* ?\d+ (?:failed|passed|errors?)\b",
    r"(?:FAILED|FAIL|BUILD FAIL\w+)\b(?! *=)|g?make(?:\[\d+\])?: \*\*\*|Node\.js v\d|(?:error|fatal): ",
    r"[\w.]*(?:Error|Exception): |\*\* \(\w+\) |npm (?:ERR!|error) |Tests: +\d",
)
# A report that only a failing program starts a line with. One makes a log of any text, unless it is ...
CRASH = any_of(
    r"Traceback \(most recent call last\):|Exception in thread |thread '.*panicked|Segmentation fault",
    r"(?:[\w./:()-]{1,200}: )?(?:fatal error|fatal|error|Error|ERROR|FATAL|panic)(?:\[\w+\])?: +\S+ \S",
    r"[A-Z][\w.]{1,80}(?:Error|Exception): \S",
    r"[\w.-]{1,40}: .*: (?:No such file or directory|Permission denied|No space left on device)$",
)
# ... an example: in a fence, a doctest, a long string or a here-document, which opens just above it.
QUOTING = any_of(r"```|~~~|>>> |\"\"\"|\'\'\'|<pre|<<|/\*")
# The file's name that `grep -n` puts before a line's number.
SEARCH_HIT = re.compile(rb"[\w./-]+?[:-](?=\d+[:-](?!\d))")
SOURCE = any_of(
    r"(?:def|class|import|from|return|if|elif|else|for|while|try|except|raise|assert|with|fn|func|function"
    r"|let|const|var|pub|use|package|public|private|static|end|do|then|fi|echo|local|module|require|throw"
    r"|SELECT|INSERT|CREATE)\b",
    r"#(?!\d)|//|/\*|\*[ /]|;;|[(}\])\"'`]|</?[A-Za-z!?]|@\w|\\\w",
    r"[\w.$\[\]-]+(?::? [-+|:]?= |: \S+ = |\(.*\):?$)|(?:- )?[a-z][\w-]*:(?: \S+)?$",
    r".*[;{(,\\]$",
    r"(?:[^;{}]*+[;{}]){8}",  # minified
)
# Words that join sentences. A log's messages seldom hold two.
PROSE_WORD = any_of(
    r"the|a|an|of|and|that|is|are|was|it|this|which|be|as|or|but|you|we|he|she|they",
    before=" ",
    after="(?= )",
)
