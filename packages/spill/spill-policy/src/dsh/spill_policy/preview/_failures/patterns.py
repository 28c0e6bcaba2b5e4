"""Every pattern for logs, each with its reason. scripts/score_previews.py measures a change.

They describe tools and languages, never one project. Needles see whole blocks, and each of their repeats
is bounded. The rest see a few hundred bytes at most. So no input makes one blow up.
"""

import re
from typing import NamedTuple


def _any(*patterns: str, before: str = "", after: str = "") -> re.Pattern[bytes]:
    return re.compile(f"{before}(?:{'|'.join(patterns)}){after}".encode())


class Needle(NamedTuple):
    """Something for the scan to look for. Each costs a pass over the log, so a long log gets fewer."""

    pattern: re.Pattern[bytes]
    """Sees lower case. It opens with one literal, the rarer the better, even if that is in mid-word:
    this is ten times faster than an alternation."""
    gate: bytes | None
    """Far from the end of a long log, a block is searched only if it holds this, in this case."""


_ALWAYS, _NEVER = b"", None
_WORD_END = r"(?![a-z_/=-]|\.[a-z])"
# A count of none must not match: a flood of such lines would hide the one whose digit differs.
_NOT_NONE = r'(?!": ?(?:0|null|false)\b|: {1,2}0(?:[,;)\r\n]| \w{1,12}:))'
_ERROR = rf"(?::|(?<![_/-]error)s?(?<!\b0 errors){_WORD_END}{_NOT_NONE})"
_FAIL = (
    r"(?<![_/-]fail)(?<![,:;|=] 0 fail)(?<![(\n]0 fail)(?<!\b0 tests fail)"
    rf"(?:ed|ures?|ing|s)?(?<!\b0 failures){_WORD_END}{_NOT_NONE}"
)
_EXIT = r"(?:ed with(?: code| status)?| code| status):? [1-9]"
NEEDLES = tuple(
    Needle(_any(pattern), gate)
    for pattern, gate in (
        (rf"rror{_ERROR}", _ALWAYS),
        (rf"fa(?:il{_FAIL}|tal\b|ult(?<= fault))", _ALWAYS),
        (rf"x(?:ception(?<![_/-]exception){_WORD_END}{_NOT_NONE}|it{_EXIT})", _ALWAYS),
        (r"panic(?:ked|:)", _ALWAYS),
        (r"not ok\b", b"\nnot ok "),
        (r"critical\b", b"CRITICAL"),
        (r"killed\b", b"Killed"),
        (r"✗|✘|✖|✕|❌|● ", "✗".encode()[:1]),
        (r"rr!", b"!"),
        (r"bort(?:ed|ing)\b", _NEVER),
        (r"f(?:ound(?<=not found)|used(?<=refused)| memory(?<=out of memory)|ile(?<=no such file))", _NEVER),
        (r"d(?: out(?<=timed out)|enied\b|efined ref| not(?<=could not))", _NEVER),
        (r"crash(?:ed)?\b", _NEVER),
        (r"traceback", b"Traceback"),
        (r'" 5\d\d ', b'" 5'),
        (r"warn(?:ing)?\b", _NEVER),
    )
)

# Where those match too often, as in the names of tests that passed, these are tried in their own case.
EXACT_CASE_NEEDLES = tuple(
    map(_any, (r"RROR\b", r"FA(?:IL|TAL)", r"rror(?:\x1b\[[\d;]{0,16}m){0,4}(?::|\[| [A-Z]+\d)"))
)

STAMP = _any(
    r"\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?",  # ISO 8601
    r"\[?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?\]?",
    r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d",  # syslog
    r"\[ {0,6}\d{1,8}\.\d{6}\]",  # the kernel
    after=r"(?: |\t|$)",
)

# GitHub Actions and Azure stamp every line, so even a failure's stamp says little.
RUNNER_STAMP = re.compile(rb"[\dT:-]{19}\.\d{7}Z")

# What a wrapper puts before each line of the tool that it runs.
WRAPPER = _any(
    r"#\d{1,4} \d{1,5}\.\d{1,3} ",  # BuildKit
    r"[a-z][\w.-]{0,40}[-_]\d{1,2} {1,30}\| ",  # Compose
    r"[@\w/.-]{1,60}[: ](?:build|test|lint|typecheck|check)[\w:-]{0,20}: ",  # Turborepo, pnpm
    r"[^\t]{1,80}\t[^\t]{1,80}\t\d{4}-[\d:.T-]{14,24}Z ",  # gh run view --log
)
CARET_COLOUR = re.compile(rb"\^\[\[[\d;]{0,16}m")  # colour that `cat -v` or a log viewer spelled out
RED = re.compile(rb"\x1b\[(?:[01]{1,2};)?[39]1(?:;\d{1,2})?m")

# A CI runner's word that a step failed, and how it opened that step.
VERDICT = _any(
    r'The command ".*" (?:failed and )?exited with [1-9]',  # Travis
    r".*\" (?:failed and )?exited with [1-9]\d{0,2}(?: during .{0,30})?\.$",
    r"No output has been received in the last|The job exceeded the maximum",
    r"(?:##\[error\]|Error: )(?:Process completed with exit code|The (?:process .* failed"
    r"|operation was canceled))",
    r"##\[error\].{0,40} exited with code",  # Azure
    r"ERROR: Job failed",  # GitLab
    r"Exited with code (?:exit status )?[1-9]",  # CircleCI
    r"ERROR: script returned exit code",  # Jenkins
)
ALERT = _any(r"##\[error\]")  # an action may fail with this alone
STEP_OPENINGS = (b"##[group]Run ", b"travis_time:start:")
COMMAND = _any(r"\$ \S", r"##\[group\]Run ", r'The command ".*" exited with 0')

TITLE = _any(r"Complete job name: ")  # GitHub Actions

# A test that passed. A failure word in such a line is part of its name.
SUCCESS = _any(
    r"(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL|Passed|\[ +(?:OK|PASSED|SKIPPED) +\]|\[\+\]|--- (?:PASS"
    r"|SKIP):)(?:\s|:|$)",
    r"✓|✔|√|✅|○|=== (?:RUN|CONT|PAUSE)|# Subtest: ",
    r".*(?:\.\.\. ?(?:ok|OK|ignored|skipped|Passed)\b| OK$| (?:PASSED|SKIPPED|XFAIL)\b| passed \()",
)
# A tool saying what it is doing ...
PROGRESS = _any(
    r"(?:\[INFO\] |\[ {0,2}\d+(?:%|/\d+)\] |-- )?(?!Miss|Warn|Noth|Someth|Fail|Str|Abort"
    r"|Expect)[A-Z][a-z]{1,12}ing ",
    r"(?:\[INFO\] )?(?:Download|Install|Compil|Fetch|Check|Creat|Generat|Resolv|Add|Remov|Updat)ed ",
    r"(?:check|copy|creat|inflat|extract|add|compil|install)ing:? |go: downloading|Requirement already",
    r"(?:Get|Hit|Ign):\d|remote: |\[command\]|##\[(?:end)?group\]|\[ RUN +\]",
    r"\[?(?:INFO|DEBUG|TRACE)\b|\+\+\+?[^ +]|(?:\S+ )?[.sS]+ *(?:\[ *\d+%\])?$",
    r"> Task \S+(?: UP-TO-DATE| NO-SOURCE| FROM-CACHE| SKIPPED)?$",
)
# ... unless it also says this.
DESPITE_PROGRESS = _any(
    r"FAIL|ERROR",
    r"[Ee]rror[: ]",
    r"errors\b",
    r" fail(?:ed|ure)",
    r"(?:Failures|Errors): [1-9]",
    rf"timed out|not found|denied|exit{_EXIT}",
)

WARNING = _any(
    r"(?:\S{0,200} ){0,3}?\W{0,3}(?:[Ww]arning|WARN(?:ING)?|warn|DEPRECAT\w+|\w+Warning|[Ww]:)(?![\w/.-])",
)

# Tools saying that a tool below them failed, or how to get help. True, but never the cause.
FOLLOW_UP = _any(
    r"npm (?:ERR!|error)(?: (?:code ELIFECYCLE|errno|Failed at|This is|A complete|Exit status|Make sure"
    r"|If you|not with|Tell the|You can|Please include|There is likely|Or if"
    r"|argv|node |npm |Linux|Darwin|System| {2,})|$)",
    r"g?make(?:\[\d+\])?: \*\*\* (?:\[|Waiting)",
    r"\[ERROR\](?: (?:-> \[Help|\[Help|To see the full|Re-run Maven|For more information"
    r"|After correcting)|$)",
    r"Done\. Your build exited|(?:GNUm|M)akefile:\d+: recipe for target",
    r"(?:echo|printf|if|elif|exit) ",  # a script, shown before it runs
)

# Tools' own formats for an error, at the start of a line.
DIAGNOSTIC_START = _any(
    r"(?:\S{1,300} ){0,2}?(?:fatal |Fatal |Parse |Syntax |internal compiler )?(?:error|Error|ERROR"
    r"|fatal|FATAL|Fatal|panic|PANIC)"
    r"(?:\[[\w-]+\]| [A-Z]{1,5}\d+)?[:!]",  # compilers, git, Go, PHP and most commands
    # exceptions
    r"(?:[\w$:\\.]{0,120}(?:Error|Exception|Failure|Fault)|Uncaught|Unhandled \w+)(?: \[\w+\])?(?::|$| in )",
    r"Traceback \(most recent|Caused by:|thread '.*panicked|WARNING: DATA RACE|CMake Error|Undefined symbols",
    # test runners, log levels
    r"\W{0,4}(?:FAIL(?:ED|URES?)?|ERRORS?|FATAL|CRITICAL|SEVERE|Fail(?:ure|ed)|not ok)\b(?![=.-]\w| to\b)",
    r"×|⨯|● (?!Console)|\[-\] |\*\* \(|::error|\[error\]|e: |E {3}|E: |! \w",  # noqa: RUF001
    r"\d{1,3}\) \S|Failure/Error:",  # a numbered failure: Mocha, RSpec, PHPUnit, ExUnit
    r"_{3,} \S.* _{3,}$|={3,} (?:FAILURES|ERRORS|short test summary)|---- \S+ stdout ----",  # pytest, cargo
    r"\d+:\d+ +error ",  # ESLint
    # Gradle, xUnit
    r"\* What went wrong|Execution failed for|rspec \./|Failed asserting|[Aa]ssertion .*failed",
)
# ... and anywhere in it.
DIAGNOSTIC = _any(
    r"FAIL(?:ED|URE)?(?<![\w/-]FAIL)\b(?![_=/-])",
    r"ERROR(?<![\w/-]ERROR)\b(?![_=/-])",
    r"FATAL\b(?![_=/-])",
    r": (?:fatal )?error\b(?![_=/-])",
    r" error TS\d|✗|✘|✖|✕|❌",
    r"Segmentation fault|SIG(?:SEGV|ABRT|BUS|ILL)\b|Sanitizer:|core dumped|undefined reference to"
    r"|\*\*\*(?:Failed|Exception|Timeout)",
    r'HTTP/[\d.]{1,3}" 5\d\d ',  # an access log
    r"level=(?:error|fatal)",
    r'level": ?"(?:error|fatal)',
)
# Counts of failures. It sees the line in lower case.
SUMMARY = _any(
    r"[1-9]\d* (?:\w+ )?(?:failed|failures?|failing|errors?|problems?|offenses?)\b",
    r"(?:failures|failed|errors)(?::|=) ?[1-9]",
    r"(?:tests?|build|compilation|suite) fail(?:ed|ure)\W*(?:$|in \d)",
    r"failed (?:\d|tests?\b)",
    before=r"\b",
)
# A place in a file, then a message: how linters and compilers report without saying "error".
LOCATED = re.compile(rb"[\w./\\:@+-]{1,300}\.\w{1,6}(?::\d+|\(\d+,\d+\)):? ?\S")

# Taken out of a line before it is graded.
NO_FAILURE = _any(
    r"(?!0 (?:failed|error)(?::| with | to ))"  # as worker 0 did
    r"(?:0|no|zero|without|expected) (?:\w+ )?(?:errors?|fail\w*|problems?)",
    r"(?!(?:error|failed): \w+ (?:[a-z]+(?: |$)|[=!<>]))"  # a message that opens with "null" or "0"
    r"(?:errors?|fail\w*)\"?(?::|=) {0,12}(?:0|false|none|null|nil)\b",
    r"(?:on|if|ignore) (?:error|failure)",
    before=r"(?i)\b",
)

# These see the line in lower case, and want a word that is no part of a path, a flag or a name.
_ALONE = {"before": r"(?<![\w/.=$-])", "after": r"(?![\w/=-]|\.\w)"}
FAILURE_WORD = _any(
    r"errors?|err!|fail(?:ed|ures?|ing|s)?|fatal|panic(?:ked)?|exception|abort(?:ed|ing)|crash(?:ed)?"
    r"|killed|died|dubious|halted",
    r"timed out|denied|refused|not found|no such file|out of memory|no space left|unresolved|violations?",
    r"exit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? [1-9]\d*|non-zero|assertion|mismatch",
    r"(?:expected|actual|received|got|want|left|right) ?(?=:)",
    **_ALONE,
)
INABILITY = _any(r"cannot|can't|could not|couldn't|unable to|command not|no matching|no rule to", **_ALONE)
WEAK_WORD = _any(
    r"invalid|unexpected|expected|undefined|unknown|missing|illegal",
    r"does not|doesn't|did not|didn't|not (?:installed|defined|supported|allowed)|conflicts?|timeout|broken",
    r"incompatible|unsupported|unrecognized|forbidden|unauthorized|terminated|incorrect|wrong|bad|must"
    r"|would reformat",
    r"diff --git|@@|40[134]|50[0234](?= [a-z])",
    **_ALONE,
)

# A frame of a stack: Java, JavaScript, C#, Ruby, Python, C, Rust, PHP, Go, Elixir.
FRAME = _any(
    r"at \S|from \S+:\d|File \".*\", line \d|\d+: +(?:0x|\S+::)|# \S+:\d|\.\.\. \d+ more",
    r"#\d+ +(?:0x|/|\{main|\[internal function|\S+ \()",
    r"\S+:\d+(?::in | \+0x|$)|\(\w+[ \d.]*\) \S+:\d",
)
# Unindented lines that carry on a message: diffs, quoted source, notes.
DETAIL = _any(
    r"[-+>|^~=@]", r"\d+ +\|", r"(?:note|help|hint|Expected|Actual|Received|Stack [Tt]race|Details)\b"
)

# Marks that a running program leaves, and that source and prose seldom hold.
LOG_MARK = _any(
    r'#\d+ (?:\d+\.\d+ |\[|DONE|CACHED)|.* HTTP/[\d.]{1,3}" \d{3} ',
    r"\W{0,2}(?:INFO|DEBUG|TRACE|WARN(?:ING)?|ERROR|FATAL|PASS(?:ED)?|FAIL(?:ED)?)\b(?! *[=,.(])",
    r"\S+(?::\d+|\(\d+,\d+\)):? (?:fatal error|error|warning|note)\b|(?:error|warning)(?:\[\w+\])?: ",
    r"Traceback \(most|  File \".*\", line \d|\s+at \S.*:\d+\)?$|E {3}|\S+:\d+: (?:in \w|\w*Error$)",
    r"(?:not )?ok \d|\s*(?:✓|✔|✗|✖|--> \S+:\d)|npm (?:ERR|WARN|error|warn)|##\[|_{3,} \S.* _{3,}$",
    r".*(?: \.\.\. (?:ok|FAILED)$| (?:PASSED|FAILED) |\[ *\d+%\]$)",
)
# How a run opens or ends. One of these at that end of the text is enough.
LOG_OPENING = _any(r"=+ test session starts", r"TAP version", r"> \S+@\d", r"\$ \w", r" +Compiling \S+ v\d")
LOG_CLOSING = _any(
    r"=* ?\d+ (?:failed|passed|errors?)\b",
    r"(?:FAILED|FAIL|BUILD FAIL\w+)\b(?! *=)|g?make(?:\[\d+\])?: \*\*\*|Node\.js v\d|(?:error|fatal): ",
    r"[\w.]*(?:Error|Exception): |\*\* \(\w+\) |npm (?:ERR!|error) |Tests: +\d",
)
# A report that only a failing program starts a line with. One makes a log of any text, unless it is ...
CRASH = _any(
    r"Traceback \(most recent call last\):|Exception in thread |thread '.*panicked|Segmentation fault",
    r"(?:[\w./:()-]{1,200}: )?(?:fatal error|fatal|error|Error|ERROR|FATAL|panic)(?:\[\w+\])?: +\S+ \S",
    r"[A-Z][\w.]{1,80}(?:Error|Exception): \S",
    r"[\w.-]{1,40}: .*: (?:No such file or directory|Permission denied|No space left on device)$",
)
# ... an example: in a fence, a doctest, a long string or a here-document, which opens just above it.
QUOTING = _any(r"```|~~~|>>> |\"\"\"|\'\'\'|<pre|<<|/\*")
# What `cat -n` and `grep -n` put before a line of a file.
LISTING_PREFIX = re.compile(rb" *\d+(?:\t|\xe2\x86\x92)|(?:[\w./-]+[:-])?\d+[:-](?!\d)")
SOURCE = _any(
    r"(?:def|class|import|from|return|if|elif|else|for|while|try|except|raise|assert|with|fn|func|function"
    r"|let|const|var|pub|use|package|public|private|static|end|do|then|fi|echo|local|module|require|throw"
    r"|SELECT|INSERT|CREATE)\b",
    r"#(?!\d)|//|/\*|\*[ /]|;;|[(}\])\"'`]|</?[A-Za-z!?]|@\w|\\\w",
    r"[\w.$\[\]-]+(?::? [-+|:]?= |: \S+ = |\(.*\):?$)|(?:- )?[a-z][\w-]*:(?: \S+)?$",
    r".*[;{(,\\]$",
    r"(?:[^;{}]*+[;{}]){8}",  # minified
)
# Words that join sentences. A log's messages seldom hold two.
PROSE_WORD = _any(
    r"the|a|an|of|and|that|is|are|was|it|this|which|be|as|or|but|you|we|he|she|they",
    before=" ",
    after="(?= )",
)
