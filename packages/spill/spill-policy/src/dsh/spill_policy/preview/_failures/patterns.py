"""The patterns that grade a line of a log, each with its reason. scripts/score_previews.py measures a change.

They describe tools and languages, never one project. Each sees a few hundred bytes at most, so no input
makes one slow.
"""

import re


def any_of(*patterns: str, before: str = "", after: str = "") -> re.Pattern[bytes]:
    return re.compile(f"{before}(?:{'|'.join(patterns)}){after}".encode())


NONZERO_EXIT = r"(?:ed with(?: code| status)?| code| status):? [1-9]"
"""What follows the word "exit" when a program failed."""

STAMP = any_of(
    r"\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?",  # ISO 8601
    r"\[?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?\]?",
    r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d",  # syslog
    r"\[ {0,6}\d{1,8}\.\d{6}\]",  # the kernel
    after=r"(?: |\t|$)",
)

# What a wrapper puts before each line of the tool that it runs.
WRAPPER = any_of(
    r"#\d{1,4} \d{1,5}\.\d{1,3} ",  # BuildKit
    r"[a-z][\w.-]{0,40}[-_]\d{1,2} {1,30}\| ",  # Compose
    r"[@\w/.-]{1,60}[: ](?:build|test|lint|typecheck|check)[\w:-]{0,20}: ",  # Turborepo, pnpm
    r"[^\t]{1,80}\t[^\t]{1,80}\t\d{4}-[\d:.T-]{14,24}Z ",  # gh run view --log
    r" {0,5}\d{1,7}\t",  # cat -n
)
RED = re.compile(rb"\[(?:[01]{1,2};)?[39]1(?:;\d{1,2})?m")
# Colour that `cat -v` or a log viewer spelled out.
SPELLED_COLOUR = re.compile(rb"\^\[\[[\d;]{0,16}[mK]")

# A CI runner's word that a step failed.
VERDICT = any_of(
    r'The command ".*" (?:failed and )?exited with [1-9]',  # Travis
    r".*\" (?:failed and )?exited with [1-9]\d{0,2}(?: during .{0,30})?\.$",
    r"No output has been received in the last|The job exceeded the maximum",
    r"(?:##\[error\]|Error: )(?:Process completed with exit code|The (?:process .* failed"
    r"|operation was canceled))",
    r"##\[error\].{0,40} exited with code",  # Azure
    r"ERROR: Job failed",  # GitLab
    r"Exited with code (?:exit status )?[1-9]",  # CircleCI
    r"ERROR: script returned exit code|Build step .* marked build as failure",  # Jenkins
    r"Failed in branch |Stage .* skipped due to earlier failure",
)
ALERT = any_of(r"##\[error\]")  # an action may fail with this alone
COMMAND = any_of(r"\$ \S", r"##\[group\]Run ", r'The command ".*" exited with 0')

TITLE = any_of(r"Complete job name: ")  # GitHub Actions
# What a CI runner writes for its own viewer.
BOOKKEEPING = any_of(
    r"##\[(?:endgroup|debug|section)\]|::(?:endgroup|debug)::",
    r"travis_(?:time|fold):|section_(?:start|end):\d",
    r"\[Pipeline\] (?!\{ \()",  # but for the name of a stage
)

# A test that passed. A failure word in such a line is part of its name.
SUCCESS = any_of(
    r"(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL|Passed|\[ +(?:OK|PASSED|SKIPPED) +\]|\[\+\]|--- (?:PASS"
    r"|SKIP):)(?:\s|:|$)",
    r"✓|✔|√|✅|○|=== (?:RUN|CONT|PAUSE)|# Subtest: ",
    r".*(?:\.\.\. ?(?:ok|OK|ignored|skipped|Passed)\b| OK$| (?:PASSED|SKIPPED|XFAIL)\b| passed \()",
)
# A tool saying what it is doing ...
PROGRESS = any_of(
    r"(?:\[INFO\] |\[ {0,2}\d+(?:%|/\d+)\] |-- )?(?!Miss|Warn|Noth|Someth|Fail|Str|Abort"
    r"|Expect)[A-Z][a-z]{1,12}ing ",
    r"(?:\[INFO\] )?(?:Download|Install|Compil|Fetch|Check|Creat|Generat|Resolv|Add|Remov|Updat)ed ",
    r"(?:check|copy|creat|inflat|extract|add|compil|install)ing:? |go: downloading|Requirement already",
    r"(?:Get|Hit|Ign):\d|remote: |\[command\]|##\[group\]|\[ RUN +\]",
    r"\+\+\+?[^ +]|(?:\S+ )?[.sS]+ *(?:\[ *\d+%\])?$",
    r"> Task \S+(?: UP-TO-DATE| NO-SOURCE| FROM-CACHE| SKIPPED)?$",
)
INFO = any_of(r"\[?(?:INFO|DEBUG|TRACE)\b")
# ... unless it also says this.
DESPITE_PROGRESS = any_of(
    r"FAIL|ERROR",
    r"[Ee]rror[: ]",
    r"errors\b",
    r" fail(?:ed|ure)",
    r"(?:Failures|Errors): [1-9]",
    rf"timed out|not found|denied|exit{NONZERO_EXIT}",
)

WARNING = any_of(
    r"(?:\S{0,200} ){0,3}?\W{0,3}(?:[Ww]arning|WARN(?:ING)?|warn|DEPRECAT\w+|\w+Warning|[Ww]:)(?![\w/.-])",
)

# Tools saying that a tool below them failed, or how to get help. True, but never the cause.
FOLLOW_UP = any_of(
    r"npm (?:ERR!|error)(?: (?:code ELIFECYCLE|errno|Failed at|This is|A complete|Exit status|Make sure"
    r"|If you|not with|Tell the|You can|Please include|There is likely|Or if"
    r"|argv|node |npm |Linux|Darwin|System| {2,})|$)",
    r"g?make(?:\[\d+\])?: \*\*\* (?:\[|Waiting)",
    r"\[ERROR\](?: (?:-> \[Help|\[Help|To see the full|Re-run Maven|For more information"
    r"|After correcting)|$)",
    r"Done\. Your build exited|(?:GNUm|M)akefile:\d+: recipe for target",
    r"(?:echo|printf|if|elif|exit) ",  # a script, shown before it runs
)

# The first line of a report, which names a failed test or task. The cause comes below it.
HEADING = any_of(
    r"(?:\W{0,4}|\[ +)(?:FAIL(?:ED)?|Failure|not ok)\b(?![=.-]\w)",
    r"ERROR: \w+ \([\w.]+\)|Error:$",  # unittest, Minitest
    r"\d{1,3}\) \S",  # Mocha, RSpec, PHPUnit, ExUnit
    r"_{3,} \S.* _{3,}$|---- \S+ stdout ----",  # pytest, cargo
    r"(?:✗|✘|✕|×) \S",  # noqa: RUF001
    r"● (?!Console)|\[-\] |Traceback \(most recent|thread '.*panicked at \S+$|\* What went wrong",
    r".* (?:\.\.\. (?:FAIL|ERROR)|FAILED(?: +\[ *\d+%\])?|<<< (?:FAILURE|ERROR)!)$",
)
# Tools' own formats for an error, at the start of a line ...
ERROR_START = any_of(
    r"(?:\S{1,300} ){0,2}?(?:fatal |Fatal |Parse |Syntax |internal compiler )?(?:error|Error|ERROR"
    r"|fatal|FATAL|Fatal|panic|PANIC)"
    r"(?:\[[\w-]+\]| [A-Z]{1,5}\d+)?[:!]",  # compilers, git, Go, PHP and most commands
    # exceptions
    r"(?:[\w$:\\.]{0,120}(?:Error|Exception|Failure|Fault)|Uncaught|Unhandled \w+)(?: \[\w+\])?(?::|$| in )",
    r"Caused by:|thread '.*panicked|WARNING: DATA RACE|CMake Error|Undefined symbols",
    # test runners, log levels
    r"\W{0,4}(?:FAILURES?|ERRORS?|FATAL|CRITICAL|SEVERE|Failed)\b(?![=.-]\w| to\b)",
    r"×|⨯|\*\* \(|::error|\[error\]|e: |E {3}|E: |! \w",  # noqa: RUF001
    r"\d+:\d+ +error ",  # ESLint
    r"Execution failed for|rspec \./|Failed asserting|[Aa]ssertion .*failed",  # Gradle, xUnit
)
# ... and anywhere in it.
ERROR = any_of(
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
FAILED_TOTALS = any_of(
    r"[1-9]\d* (?:\w+ failed|(?:\w+ )?(?:failures?|failing|errors?|problems?|offenses?))\b",
    r"(?:(?<![a-z] )|(?<=and )|(?<=with ))[1-9]\d* failed\b",  # but not "job 7 failed"
    r"(?:failures|failed|errors)(?::|=) ?[1-9]",
    r"(?:tests?|build|compilation|suite) fail(?:ed|ure)\W*(?:$|in \d)",
    r"failed (?:\d|tests?\b)",
    before=r"\b",
)
PASSED_TOTALS = any_of(
    r"\b(?:\d+ (?:tests? )?(?:passed|passing)|0 (?:failures|failed)|failures: 0|build success)",
    r"^ok(?: \(|$)",
)
# "Error" and "failed" in the languages that compilers and shells are most often translated into.
# Some lack their first letter, which may be a capital.
FOREIGN_WORDS = (
    *("错误", "錯誤", "失败", "失敗", "エラー", "오류", "실패", "шибка", "ШИБКА", "łąd"),
    *("fehler", "fehlgeschlagen", "erreur", "échec", "errore", "erro", "falhou", "falló"),
)
FOREIGN = any_of(*(rf"\b{word}\b" if word.isascii() else word for word in FOREIGN_WORDS))
# A place in a file, then a message: how linters and compilers report without saying "error".
LOCATED = re.compile(rb"[\w./\\:@+-]{1,300}\.\w{1,6}(?::\d+|\(\d+,\d+\)):? ?\S")

# Taken out of a line before it is graded.
NO_FAILURE = any_of(
    r"(?!0 (?:failed|error)(?::| with | to ))"  # as worker 0 did
    r"(?:0|no|zero|without|expected) (?:\w+ )?(?:errors?|fail\w*|problems?)",
    r"(?!(?:error|failed): \w+ (?:[a-z]+(?: |$)|[=!<>]))"  # a message that opens with "null" or "0"
    r"(?:errors?|fail\w*)\"?(?::|=) {0,12}(?:0|false|none|null|nil)\b",
    r"(?:on|if|ignore) (?:error|failure)",
    before=r"(?i)\b",
)

# These see the line in lower case, and want a word that is no part of a path, a flag or a name.
_ALONE = {"before": r"(?<![\w/.=$-])", "after": r"(?![\w/=-]|\.\w)"}
FAILURE_WORD = any_of(
    r"errors?|err!|fail(?:ed|ures?|ing|s)?|fatal|panic(?:ked)?|exception|abort(?:ed|ing)|crash(?:ed)?"
    r"|killed|died|dubious|halted",
    r"timed out|denied|refused|not found|no such file|out of memory|no space left|unresolved|violations?",
    r"exit(?:ed)?(?: with)?(?: exit)?(?: code| status)?:? [1-9]\d*|non-zero|assertion|mismatch",
    r"(?:expected|actual|received|got|want|left|right) ?(?=:)",
    **_ALONE,
)
INABILITY = any_of(r"cannot|can't|could not|couldn't|unable to|command not|no matching|no rule to", **_ALONE)
WEAK_WORD = any_of(
    r"invalid|unexpected|expected|undefined|unknown|missing|illegal",
    r"does not|doesn't|did not|didn't|not (?:installed|defined|supported|allowed)|conflicts?|timeout|broken",
    r"incompatible|unsupported|unrecognized|forbidden|unauthorized|terminated|incorrect|wrong|bad|must"
    r"|would reformat",
    r"diff --git|@@|40[134]|50[0234](?= [a-z])",
    **_ALONE,
)

# A frame of a stack: Java, JavaScript, C#, Ruby, Python, C, Rust, PHP, Go, Elixir.
FRAME = any_of(
    r"at \S|from \S+:\d|File \".*\", line \d|\d+: +(?:0x|\S+::)|# \S+:\d|\.\.\. \d+ more",
    r"#\d+ +(?:0x|/|\{main|\[internal function|\S+ \()",
    r"\S+:\d+(?::in | \+0x|$)|\(\w+[ \d.]*\) \S+:\d",
)
# Unindented lines that carry on a message: diffs, quoted source, notes.
DETAIL = any_of(
    r"[-+>|^~=@]", r"\d+ +\|", r"(?:note|help|hint|Expected|Actual|Received|Stack [Tt]race|Details)\b"
)
