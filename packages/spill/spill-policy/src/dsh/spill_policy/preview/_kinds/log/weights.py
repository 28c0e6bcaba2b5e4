"""The tuned weights of the log preview, each with its reason.

scripts/score_previews.py measures a change, and test_log_weights.py shows that each one changes a preview.
A line's worth starts from its signal, which is 1 for a plain error: see `_failures/weights.py`.
"""

# Factors on a failure's worth, for where it is.
FAR = 0.65  # far above the end of the step that failed ...
FAR_BYTES = 12_000  # ... which is reached over this distance
OTHER_STEP = 0.15  # in a step that succeeded, or in the clean-up
LATER_STEP = 0.7  # later steps often fail only because the first did
BEFORE_PASS = 0.5  # above totals that say all passed: the tests provoked it
FIRST = 1.5  # the first error often causes the others; the bonus is divided by 2 for the second, and so on

# Factors on a failure's worth, for what other lines say.
REPEAT = 0.75  # its cause is shown already, for another test or file
RARITY = 0.2  # an exponent on its count: what is printed often is seldom what ended the run

# The share of a failure's worth that passes to the next line, by that line's role.
DOWN_DETAIL = 0.98  # frames and indented or quoted lines belong to the message above ...
BODY_LINES = 2  # ... and so do the first few lines, however they look
DOWN_PLAIN = 0.88
LINE_BYTES = 70  # on the way down, a longer line counts as several
UP_DETAIL = 0.9  # Python prints the frames before the message, and pytest the source
UP_PLAIN = 0.7  # the line just above may name the test or the file

# What a line is worth for its place alone.
ENDING = 0.5  # the last lines before a failed exit matter, whatever they say ...
ENDING_BYTES = 1800  # ... which fades over this much text
BARE_ENDING_BYTES = 900  # ... or this much, if no runner marks the exit
COMMAND = 0.6  # the failed step's command, and the job's name

# Factors on any line's worth.
ROUTINE = 0.3  # progress, tests that passed and repeated lines say little, wherever they are
LIBRARY = 0.7  # a frame in someone else's code
LONG = 0.3  # an exponent on its length: a long line displaces several short ones

URGENT = 0.25  # in a failed log, a line worth this much comes before any match of the intent
LEAST = 0.1  # a line worth less is shown only as spare room allows, and only if it says something new
STAMP_SHARE = 0.15  # timestamps that take more than this share of the text are dropped
