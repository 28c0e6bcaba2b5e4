"""Every tuned pattern and weight for logs, each with its reason.

Patterns describe tools and languages, never one project. They see lines of bounded length, and each
repeat is bounded or cannot overlap the next, so none can blow up. To measure a change, run
scripts/score_previews.py.
"""

import re
from enum import Enum, auto
from typing import NamedTuple


def _any(*patterns: str, before: str = "", after: str = "") -> re.Pattern[bytes]:
    return re.compile(f"{before}(?:{'|'.join(patterns)}){after}".encode())


class Role(Enum):
    """What a line does in a log."""

    VERDICT = auto()
    ALERT = auto()
    COMMAND = auto()
    TITLE = auto()
    ROUTINE = auto()
    WARNING = auto()
    FRAME = auto()
    DETAIL = auto()
    BLANK = auto()
    PLAIN = auto()


class Weights(NamedTuple):
    # How surely a line tells of a failure.
    diagnostic: float = 1.0  # a tool's own format for an error
    summary: float = 0.7  # counts of failures give the extent, not the cause
    grave_word: float = 0.6  # such words also occur in messages that were expected
    inability: float = 0.4  # "could not" is as often followed by a fallback
    red: float = 0.4  # the tool's own opinion, in any language
    located: float = 0.3  # a linter's finding, which may or may not fail the run
    epilogue: float = 0.3  # a wrapper saying that something below it failed
    doubtful_word: float = 0.25
    warning: float = 0.12  # builds that succeed are full of them
    odd: float = 0.08  # the only line of its shape, after one of a shape that is seen ...
    odd_count: int = 20  # ... this often

    # What is left of a failure's worth at the next line, by that line's role.
    down_detail: float = 0.97  # indented and quoted lines belong to the message above
    body_lines: int = 2  # so do the first few, however they look
    down_frame: float = 0.94  # the first frames of a stack say the most
    down_plain: float = 0.88
    down_blank: float = 0.92
    down_routine: float = 0.3  # the run has moved on
    down_part: float = 0.8  # the next part of a long line
    down_bytes: float = 70  # a longer line counts as several
    up_frame: float = 0.92  # Python prints the frames before the message
    up_detail: float = 0.88  # pytest and Node print the source before it
    up_blank: float = 0.8
    up_plain: float = 0.7  # the line just above may name the test or the file

    # Where a line stands.
    ending: float = 0.6  # the last words before the failed exit matter, whatever they are
    ending_bytes: float = 1800  # ... and that fades over this much text
    far: float = 0.55  # the floor for a failure far above the exit
    far_bytes: float = 12_000
    other_step: float = 0.3  # a step that succeeded, or clean-up after the failure
    later_step: float = 0.6  # later steps often fail because the first did
    command: float = 0.6  # the command of the step that failed
    title: float = 0.3  # the name of the job
    opening: float = 0.15  # the first lines say what ran
    opening_bytes: float = 250
    closing: float = 0.12  # the last lines, when they come after the exit
    closing_bytes: float = 300
    filler: float = 0.01  # room that is left over goes to the two ends
    filler_bytes: float = 1000
    routine: float = 0.4  # progress says little, wherever it stands

    # What a failure adds to the others.
    common: float = 0.15  # exponent: a message that is printed often is seldom the cause
    common_count: int = 4  # but retries and summaries print the cause a few times
    alike: float = 0.1  # exponent: the nth that differs only in its digits
    same_kind: float = 0.08  # exponent: a few whole failures beat the headings of many
    duplicate: float = 0.3  # the same words again
    long: float = 0.3  # exponent: a long line displaces several short ones
    long_bytes: float = 120

    # Layout.
    new_piece: float = 0.05  # under this, a line is not worth a gap marker of its own
    stamp_share: float = 0.15  # timestamps crowd out content above this share of the bytes

    # Whether a text is a log at all, by shares of its sampled lines.
    log_share: float = 0.04  # marks that only a running program leaves
    document_share: float = 0.3  # source, markup or sentences
    quoting_share: float = 0.3  # marks for each such line, above which a log is quoting them


WEIGHTS = Weights()

# The scan runs these over the whole content, in lower case. Each opens with one literal, which is
# several times faster than an alternation; so some open in mid-word, at a rare letter.
_WORD_END = r"(?![a-z_/=-]|\.[a-z])"
NEEDLES = tuple(
    re.compile(pattern.encode("latin-1"))
    for pattern in (
        rf"rr(?:ors?(?<![_/-]error){_WORD_END}|!)",
        rf"f(?:ail(?<![_/-]fail)(?:ed|ures?|ing|s)?{_WORD_END}|atal\b|ault(?<= fault)|ound(?<=not found)"
        rf"|used(?<=refused)| memory(?<=out of memory))",
        rf"x(?:ception{_WORD_END}|it(?:ed with| code| status):? [1-9]|pected(?<![a-z]{{2}}expected):)",
        r"k(?:illed\b|(?<=not ok)|(?<=traceback))",
        r"b(?:ort(?:ed|ing)\b)",
        r"panic(?:ked|:)",
        r"warn(?:ing)?\b",
        r"cr(?:itical|ash(?:ed)?)\b",
        r"d(?: out(?<=timed out)|enied\b|efined ref| not(?<=could not))",
        "\xe2(?:\x9c[\x95-\x98]|\x9d\x8c|\x97\x8f )",
    )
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

TITLE = _any(r"Complete job name: ")

# A test that passed. A failure word in such a line is part of its name.
SUCCESS = _any(
    r"(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL|Passed|\[ +(?:OK|PASSED|SKIPPED) +\]|\[\+\]|--- (?:PASS"
    r"|SKIP):)(?:\s|:|$)",
    r"✓|✔|√|✅|○|=== (?:RUN|CONT|PAUSE)",
    r".*(?:\.\.\. ?(?:ok|OK|ignored|skipped|Passed)\b| OK$| (?:PASSED|SKIPPED|XFAIL)\b| passed \()",
)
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
    r"FAIL|ERROR", r"[Ee]rror[: ]", r"errors\b", r" fail(?:ed|ure)", r"timed out|not found|denied"
)

WARNING = _any(
    r"(?:\S{0,200} ){0,3}?\W{0,3}(?:[Ww]arning|WARN(?:ING)?|warn|DEPRECAT\w+|\w+Warning|[Ww]:)(?![\w/.-])",
)

# Tools saying that a tool below them failed, or how to get help. True, but never the cause.
EPILOGUE = _any(
    r"npm (?:ERR!|error)(?: (?:code ELIFECYCLE|errno|Failed at|This is|A complete|Exit status|Make sure"
    r"|If you|not with|Tell the"
    r"|You can|Please include|There is likely|Or if|argv|node |npm |Linux|Darwin|System| {2,})|$)",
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
    r"×|⨯|● (?!Console)|\[-\] |\*\* \(|##\[error\]|::error|\[error\]|e: |E {3}|E: |! \w",  # noqa: RUF001
    r"\d{1,3}\) \S",  # a numbered failure: Mocha, RSpec, PHPUnit, ExUnit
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
    r"level=(?:error|fatal)",
    r'level": ?"(?:error|fatal)',
)
SUMMARY = _any(
    r"[1-9]\d* (?:\w+ )?(?:failed|failures?|failing|errors?|problems?|offenses?)\b",
    r"(?:failures|failed|errors)(?::|=) ?[1-9]",
    r"(?:tests?|build|compilation|suite) fail(?:ed|ure)\W*(?:$|in \d)",
    r"failed (?:\d|tests?\b)",
    before=r"\b",
)
# A place in a file, then a message: how linters and compilers report without saying "error".
LOCATED = re.compile(rb"[\w./\\:@+-]{1,300}\.\w{1,6}(?::\d+|\(\d+,\d+\)):? ?\S")

# These three see the line in lower case, and the first is taken out before the others look.
NO_FAILURE = _any(
    r"(?:0|no|zero|without|expected) (?:\w+ )?(?:errors?|fail\w*|problems?)",
    r"(?:errors?|fail\w*)\"?(?::|=) {0,12}(?:0|false|none|null|nil)\b",
    r"(?:on|if|ignore) (?:error|failure)",
    before=r"\b",
)
_ALONE = {"before": r"(?<![\w/.=$-])", "after": r"(?![\w/=-]|\.\w)"}
GRAVE_WORD = _any(
    r"errors?|err!|fail(?:ed|ures?|ing|s)?|fatal|panic(?:ked)?|exception|abort(?:ed|ing)|crash(?:ed)?"
    r"|killed|died|dubious|halted",
    r"timed out|denied|refused|not found|no such file|out of memory|no space left|unresolved|violations?",
    r"exit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? [1-9]\d*|non-zero|assertion|mismatch",
    r"(?:expected|actual|received|got|want|left|right) ?(?=:)",
    **_ALONE,
)
INABILITY = _any(r"cannot|can't|could not|couldn't|unable to|command not|no matching|no rule to", **_ALONE)
DOUBTFUL_WORD = _any(
    r"invalid|unexpected|expected|undefined|unknown|missing|illegal",
    r"does not|doesn't|did not|didn't|not (?:installed|defined|supported|allowed)|conflicts?|timeout|broken",
    r"incompatible|unsupported|unrecognized|forbidden|unauthorized|terminated|incorrect|wrong|bad|must"
    r"|would reformat",
    r"diff --git|@@|40[134]|50[0234](?= [a-z])",
    **_ALONE,
)

FRAME = _any(
    r"at \S|from \S+:\d|File \".*\", line \d|#\d+ +\S|\d+: +(?:0x|\S+::)|# \S+:\d|\.\.\. \d+ more",
    r"\S+:\d+(?::in | \+0x|$)|\(\w+[ \d.]*\) \S+:\d",
)
# Unindented lines that carry on a message: diffs, quoted source, notes.
DETAIL = _any(
    r"[-+>|^~=@]", r"\d+ +\|", r"(?:note|help|hint|Expected|Actual|Received|Stack [Tt]race|Details)\b"
)

# Marks that a running program leaves, and that source and prose seldom hold.
LOG_MARK = _any(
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
    r"[\w.]*(?:Error|Exception): ",
)
# What `cat -n` and `grep -n` put before a line of a file.
LISTING_PREFIX = re.compile(rb" *\d+(?:\t|\xe2\x86\x92)|(?:[\w./-]+[:-])?\d+[:-](?!\d)")
SOURCE = _any(
    r"(?:def|class|import|from|return|if|elif|else|for|while|try|except|raise|assert|with|fn|func"
    r"|function|let|const|var|pub|use"
    r"|package|public|private|static|end|do|then|fi|echo|local|module|require|SELECT|INSERT|CREATE)\b",
    r"#(?!\d)|//|/\*|\*[ /]|-- |;;|[(}\])\"'`]|</?[A-Za-z!?]|@\w|\\\w",
    r"[\w.$\[\]-]+(?: [-+|:]?= |\(.*\)$)|(?:- )?[\w-]+:(?: \S+)?$",
    r".*[;{(,\\]$",
)
# Words that join sentences. A log's messages seldom hold two.
PROSE_WORD = _any(
    r"the|a|an|of|and|that|is|are|was|it|this|which|be|as|or|but|you|we|he|she|they",
    before=" ",
    after="(?= )",
)

# A record of a structured log, or of a test runner's JSON stream, that reports a failure.
FAILED_RECORD = re.compile(
    rb'(?i)"(?:[\w.@]{0,8}level(?:name)?|lvl|severity|status|outcome|result|action|event)": ?"(?:err|fatal|crit|panic|fail)'
)
